/** HTML that is known to be safe. */
export class Markup {
  constructor(readonly source: string) {}
}

type Part = Markup | string | number | false | null | undefined | readonly Part[];

function sourceOf(part: Part): string {
  if (part instanceof Markup) return part.source;
  if (typeof part === 'string' || typeof part === 'number') {
    return String(part)
      .replace(/\p{Bidi_Control}|[^\P{Cc}\n]/gu, '')
      .replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
  }
  return part ? part.map(sourceOf).join('') : '';
}

/** A template in which everything but other templates is escaped, for text or for a quoted attribute. */
export function markup(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(literals.map((literal, i) => literal + sourceOf(parts[i])).join(''));
}
