import { stripVTControlCharacters } from 'node:util';

/** Control characters, and those that reorder text. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}]/gu;

/** Someone else's text as one line that cannot steer a terminal or pass for a line of ours. */
export function plainLine(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/[\t\n\r\u2028\u2029]+/g, ' ')
    .replace(UNSAFE, '')
    .trim();
}

/** Text that cannot steer a terminal, with its lines and their indentation kept. */
export function plainText(text: string): string {
  return stripVTControlCharacters(text).replace(UNSAFE, (char) => ('\n\t'.includes(char) ? char : ''));
}
