import type { Settings } from '../settings/schema.js';

/** A sentence for each `urlEnv` whose variable cannot be used. None quotes a value. */
export function webhookProblems({ notify }: Settings): string[] {
  return notify.flatMap(({ urlEnv }, i) =>
    urlEnv === undefined || /^https?:\/\/\S+$/.test(process.env[urlEnv]?.trim() ?? '')
      ? []
      : `notify[${i}].urlEnv names the variable ${urlEnv}, which does not hold an http or https URL.`,
  );
}
