import { InputError } from '../policy/errors.js';

/** Something that should name a node, and where it stands, for errors. */
export interface Item {
  text: string;
  where?: string;
}

/** A table's header: what separates its cells (white space if nothing), how many there are, and which holds nodes. */
interface Header {
  delimiter: string | undefined;
  width: number;
  column: number;
}

/** Headings of the column that holds nodes. A kind counts only if the table has none of the kinds before it. */
const HEADINGS = [
  /^(names?|(node|host|server|machine)(s|[ _-]?names?)?|fqdn)$/i,
  /^(internal[ _-]?)?(ip|(ip[ _-]?)?address)$/i,
];
const KUBECTL_ROW = /^(\S+)\s+(Ready|NotReady|Unknown)(,SchedulingDisabled)?(\s|$)/i;
const NO_CONTENT = /^([\s,;|:+=-]*$|\s*"?#|sep=.$|No resources found)/;
const LONGEST_HEADER = 4096;

/** Splits at white space, commas and semicolons. */
export function splitItems(text: string): string[] {
  return text.split(/[\s,;]+/).filter((word) => word !== '');
}

/** The items of a plain list, or of a table's column of nodes. */
export function* itemsOfText(text: string, source: string): Generator<Item> {
  const rows = rowsOf(text.replace(/^([^\S\n]*)\[([^[\]]*)\]\s*$/, '$1$2'));
  const at = rows.length > 1 && isTitle(rows[0]?.row ?? '', rows[1]?.row ?? '') ? 1 : 0;
  const first = rows[at];
  if (!first) return;
  const header = headerOf(first.row, `${source}, line ${first.line}`);
  if (header && rows.length === 1 && header.width > 1 && !/^NAME\s+STATUS/.test(first.row)) {
    throw new InputError(
      `${source} has a header and no rows. If that line names nodes, write each as node/NAME.`,
    );
  }
  for (const { row, line } of rows.slice(at)) {
    const where = `${source}, line ${line}`;
    if (!header) yield* plainItems(row, where);
    // Joined outputs of kubectl repeat their header, in other widths.
    else if (splitItems(row).join() !== splitItems(first.row).join()) yield* tableItems(row, header, where);
  }
}

/** The lines that have content. A quoted CSV cell may hold line breaks. */
function rowsOf(text: string): { row: string; line: number }[] {
  const rows = [];
  let line = 1;
  let end = 0;
  for (const { 0: row, index } of text.matchAll(
    /[^\S\n]*#.*|(?:(?<![^,;\t\n])"(?:[^"]|""){0,2000}"(?![^,;\t\n])|[^\n]){1,65536}/g,
  )) {
    for (; end < index; end++) if (text[end] === '\n') line++;
    if (!NO_CONTENT.test(row.replaceAll('""', ''))) rows.push({ row, line });
  }
  return rows;
}

/** A spreadsheet's title: one cell of several words, above a header of several cells. */
function isTitle(row: string, next: string): boolean {
  const delimiter = delimiterOf(next);
  if (delimiter === undefined || columnsOf(cellsOf(next, delimiter)).length === 0) return false;
  const [title = '', ...rest] = cellsOf(row, delimiter);
  return title.includes(' ') && rest.every((cell) => cell === '');
}

function headerOf(row: string, where: string): Header | undefined {
  if (row.length > LONGEST_HEADER || KUBECTL_ROW.test(row.trim())) return undefined;
  const headings = row.replace(/\s#\s.*/, '');
  const delimiter = delimiterOf(headings);
  const cells = /^(node|host|server|machine) names?$/i.test(headings.trim())
    ? ['name']
    : cellsOf(headings, delimiter);
  const [column, second] = columnsOf(cells);
  if (column === undefined) return undefined;
  if (second !== undefined) {
    throw new InputError(
      `${where}: both "${cells[column]}" and "${cells[second]}" could hold the nodes. Keep one column.`,
    );
  }
  if (
    delimiter === undefined &&
    cells.length > 1 &&
    /[a-z]/.test(cells.slice(1).join('')) &&
    !/\s\s/.test(headings.trim())
  ) {
    throw new InputError(
      `${where}: this could be a title, a header or a list of nodes. Start it with # or remove it.`,
    );
  }
  return { delimiter, width: cells.length, column };
}

function columnsOf(cells: string[]): number[] {
  const found = HEADINGS.map((heading) =>
    cells.flatMap((cell, index) => (heading.test(cell) ? [index] : [])),
  );
  return found.find((columns) => columns.length > 0) ?? [];
}

function delimiterOf(row: string): string | undefined {
  const unquoted = row.replace(/"[^"]*"/g, '');
  return ['\t', ';', ',', '|'].find((delimiter) => unquoted.includes(delimiter));
}

function cellsOf(row: string, delimiter: string | undefined): string[] {
  const unquote = (cell: string): string =>
    cell
      .trim()
      .replace(/^"([^]*)"$/, '$1')
      .trim();
  if (delimiter === undefined) return row.trim().split(/\s+/).map(unquote);
  const cell = new RegExp(
    `(?<=^|[${delimiter}])(?: *"(?:[^"]|"")*" *(?=[${delimiter}]|$)|[^${delimiter}]*)`,
    'g',
  );
  return [...row.matchAll(cell)].map(([text]) => unquote(text));
}

function plainItems(row: string, where: string): Item[] {
  const content = row
    .replace(/#.*/g, '')
    .trim()
    .replace(/^[-*•]\s+/, '');
  const name = KUBECTL_ROW.exec(content)?.[1];
  return (name === undefined ? splitItems(content) : [name]).map((text) => ({ text, where }));
}

function tableItems(row: string, { delimiter, width, column }: Header, where: string): Item[] {
  if (width === 1) return plainItems(row, where);
  const cells = cellsOf(delimiter === undefined ? row.replace(/\s#.*/, '') : row, delimiter);
  // kubectl's later columns hold spaces, which cannot shift its first.
  const fits =
    delimiter === undefined ? column === 0 || cells.length === width : !cells.slice(width).some(Boolean);
  if (!fits) throw new InputError(`${where}: the row has ${cells.length} cells and the header ${width}.`);
  const text = cells[column]?.replace(/\s#.*/, '');
  if (!text)
    throw new InputError(
      `${where}: the row has no node in column ${column + 1}. Fill it in or remove the row.`,
    );
  return [{ text, where }];
}
