import type { Client } from '@temporalio/client';
import { connectTemporal } from '../client/connection.js';

/** A client of a sandbox's Temporal. */
export async function clientOf(address: string, namespace = 'default'): Promise<Client & AsyncDisposable> {
  const client = await connectTemporal({ connectionOptions: { address }, namespace });
  return Object.assign(client, { [Symbol.asyncDispose]: () => client.connection.close() });
}
