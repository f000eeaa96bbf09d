import type { Labels } from './objects.js';

interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

/** kubectl's string form, or a LabelSelector. */
export type Selector = string | { matchLabels?: Labels; matchExpressions?: Requirement[] };

/** Whether labels match a selector. The witness must not trust the product's code for this. */
export function matches(selector: Selector, labels: Labels = {}): boolean {
  return requirements(selector).every(({ key, operator, values = [] }) => {
    const value = labels[key];
    const holds = value !== undefined && (operator.endsWith('In') ? values.includes(value) : true);
    return operator.includes('Not') ? !holds : holds;
  });
}

function requirements(selector: Selector): Requirement[] {
  if (typeof selector === 'string') return (selector.match(/(?:[^,(]|\([^)]*\))+/g) ?? []).map(parse);
  return [
    ...Object.entries(selector.matchLabels ?? {}).map(([key, value]) => ({
      key,
      operator: 'In',
      values: [value],
    })),
    ...(selector.matchExpressions ?? []),
  ];
}

function parse(term: string): Requirement {
  const [, not, key = '', sign, list = ''] =
    /^(!?)\s*([^\s!=]+)\s*(!=|==?|notin|in)?\s*\(?([^)]*)\)?$/.exec(term.trim()) ?? [];
  if (!sign) return { key, operator: not ? 'DoesNotExist' : 'Exists' };
  const values = list.split(',').map((value) => value.trim());
  return { key, operator: sign === '!=' || sign === 'notin' ? 'NotIn' : 'In', values };
}
