import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const directory = mkdtempSync(join(tmpdir(), 'rebootq-input-'));
process.on('exit', () => rmSync(directory, { recursive: true }));
let files = 0;

/** The path of a new file with this content. */
export function fileOf(content) {
  const path = join(directory, `input-${files++}`);
  writeFileSync(path, content);
  return path;
}

const utf16 = (text) => Buffer.from(text, 'utf16le');

/** Ways in which editors and shells save a text. */
export const SAVED_AS = {
  'UTF-8': (text) => text,
  'UTF-8 with a BOM': (text) => `\ufeff${text}`,
  CRLF: (text) => text.replaceAll('\n', '\r\n'),
  CR: (text) => text.replaceAll('\n', '\r'),
  'UTF-16LE with a BOM and CRLF': (text) => utf16(`\ufeff${text.replaceAll('\n', '\r\n')}`),
  'UTF-16LE': utf16,
  'UTF-16BE with a BOM': (text) => utf16(`\ufeff${text}`).swap16(),
  'UTF-16BE': (text) => utf16(text).swap16(),
  'Windows-1252': (text) => Buffer.from(text, 'latin1'),
  'no last newline': (text) => text.trimEnd(),
  'a DOS end-of-file mark': (text) => `${text}\x1a`,
  'a Markdown fence': (text) => `\`\`\`text\n${text}\n\`\`\`\n`,
};
