import { connectTemporal, loadConnection, type ConnectionOverrides } from '../../client/connection.js';
import { messageOf } from '../../client/errors.js';
import type { Check } from './check.js';

/** Checks that Temporal answers, has the namespace and takes the credentials. */
export async function checkTemporal(overrides: ConnectionOverrides): Promise<Check> {
  const check = { area: 'temporal', subject: 'temporal' } as const;
  try {
    const config = loadConnection(overrides);
    await (await connectTemporal(config)).connection.close();
    const { address, tls } = config.connectionOptions;
    const message = `${address} answers ${tls ? 'over' : 'without'} TLS, and has the namespace "${config.namespace}"`;
    return { ...check, result: 'ok', message };
  } catch (error) {
    return { ...check, result: 'failed', message: messageOf(error) };
  }
}
