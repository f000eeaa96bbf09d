import { readdirSync, readFileSync } from 'node:fs';

const root = new URL('../../../', import.meta.url);

/** The README and the manual's pages. */
export const PAGES = [
  ...readdirSync(root).filter((name) => name === 'README.md'),
  ...readdirSync(new URL('docs', root))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

/**
 * A page's settings examples, each as a whole file. They are the blocks fenced as `yaml`; other YAML is fenced
 * as `yml`. One with no `reboot` is a fragment, and is given one.
 */
export function settingsExamples(page) {
  const markdown = readFileSync(new URL(page, root), 'utf8');
  return [...markdown.matchAll(/^( *)```yaml\b.*\n([^]*?)^\1```/gm)].map(({ 1: indent, 2: block, index }) => {
    const text = block.replace(new RegExp(`^${indent}`, 'gm'), '');
    return {
      line: markdown.slice(0, index).split('\n').length,
      text: /^reboot:/m.test(text) ? text : `${text}reboot: { command: [my-reboot] }\n`,
    };
  });
}
