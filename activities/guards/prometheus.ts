import { z } from 'zod';
import { condense, type Blocker } from '../../policy/blocker.js';
import { messageOf } from '../../policy/errors.js';
import type { Settings } from '../../settings/schema.js';
import { callUrl } from '../http.js';
import type { GuardFactory } from './guard.js';
import { Polled } from './polled.js';

type Gate = NonNullable<Settings['gates']['prometheus']>;

const replySchema = z.object({
  status: z.literal('success'),
  data: z.object({
    result: z.array(z.object({ metric: z.object({ alertname: z.string(), alertstate: z.string() }) })),
  }),
});

/** `gates.prometheus`: nothing starts while an alert is active, or while that cannot be known. */
export const prometheusGuard: GuardFactory = ({ settings: { gates } }) => {
  const gate = gates.prometheus;
  if (!gate) return undefined;
  const polled = new Polled();
  return {
    holdQueue: (waiting) =>
      waiting ? polled.answer('', () => activeAlerts(gate)) : { blockers: [], again: Infinity },
  };
};

async function activeAlerts({ url: base, ignore, only, firingOnly }: Gate): Promise<Blocker[]> {
  try {
    // The ALERTS series, unlike the alerts endpoint, is also served by Thanos, Mimir and the like.
    const url = new URL(base);
    url.pathname = `${url.pathname.replace(/\/+$/, '')}/api/v1/query`;
    url.searchParams.set('query', 'count by (alertname, alertstate) (ALERTS)');
    const alerts = parseAlerts(await callUrl(url, { timeout: 5000 }))
      .filter(({ alertname }) => !ignore?.test(alertname) && (only?.test(alertname) ?? true))
      .filter(({ alertstate }) => alertstate === 'firing' || !firingOnly)
      .sort((a, b) => a.alertname.localeCompare(b.alertname) || b.alertstate.localeCompare(a.alertstate));
    const remedy = 'Resolve it, or match it with `gates.prometheus.ignore`.';
    return condense(
      alerts.map(({ alertname, alertstate }) => ({
        kind: 'Alert',
        object: alertname,
        message: `alert ${alertname} is ${alertstate}`,
        remedy,
      })),
    );
  } catch (error) {
    const message = `Prometheus cannot be read, so the gate is closed: ${messageOf(error)}`;
    return [
      {
        kind: 'Gate',
        object: 'gates.prometheus',
        message,
        remedy: 'Check `gates.prometheus.url`, and Prometheus.',
      },
    ];
  }
}

function parseAlerts(body: string): { alertname: string; alertstate: string }[] {
  try {
    return replySchema.parse(JSON.parse(body)).data.result.map(({ metric }) => metric);
  } catch (cause) {
    throw new Error('its answer is not that of the Prometheus API', { cause });
  }
}
