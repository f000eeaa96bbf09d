import { type Settings, settingsSchema } from './schema.js';

const MASK = 'REDACTED';

/** Settings in a file's notation, with every default. The secret parts of URLs are masked, and `masked` says so. */
export function showSettings(settings: Settings): { written: unknown; masked: boolean } {
  const { notify, gates } = settings;
  const safe: Settings = {
    ...settings,
    // Slack's and Mattermost's secret is the path.
    notify: notify.map((hook) => ({ ...hook, url: hook.url && `${new URL(hook.url).origin}/${MASK}` })),
    gates: {
      ...gates,
      prometheus: gates.prometheus && { ...gates.prometheus, url: withoutCredentials(gates.prometheus.url) },
    },
  };
  const masked = notify.some(({ url }) => url) || safe.gates.prometheus?.url !== gates.prometheus?.url;
  return { written: settingsSchema.encode(safe), masked };
}

function withoutCredentials(address: string): string {
  const url = new URL(address);
  if (!url.username && !url.password && !url.search) return address;
  url.username &&= MASK;
  url.password &&= MASK;
  url.search &&= MASK;
  return url.href;
}
