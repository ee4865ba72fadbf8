// Draws the parts of one scenario. Captured text only ever becomes text nodes.
/* exported detailsView */

/**
 * @typedef {string | [text: string, style: number, cells: number, changed: number]} Piece
 * @typedef {Piece[]} Line
 * @typedef {{columns: number, rows: number, cursor: [number, number]}} Geometry
 * @typedef {Geometry & {lines: Line[]}} ScreenData
 * @typedef {[number, Line] | null} DiffSide
 * @typedef {string | [changed: number, before: DiffSide, after: DiffSide]} DiffRow
 * @typedef {{kind: string, text: string, note: string}} Mark
 * @typedef {{at: number, mark?: Mark, picture?: Geometry & {changes: [number, Line][]}}} Moment
 * @typedef {{dimension: string, place: string, verdict: string, screens?: ScreenData[],
 *   rows?: DiffRow[], values?: (string | null)[]}} Difference
 * @typedef {{exit: string, moments: Moment[] | null, omissions: string[],
 *   panels: {name: string, screen?: ScreenData, lines?: Line[]}[],
 *   files: {summary: string, rows: DiffRow[]}[], listings: {title: string, lines: string[]}[]}} Run
 * @typedef {{problems: {place: string, summary: string, detail: string}[], notes: string[],
 *   description?: string, diff?: string, rerun?: string, accept?: string,
 *   differences?: Difference[], run?: Run, styles?: string[]}} Details
 * @typedef {Node | string | null | undefined | false} Child
 */

/**
 * @param {string} kind A tag and its classes, as in "div.row.wide".
 * @param {(Child | Child[])[]} children
 */
function element(kind, ...children) {
  const [tag, ...classes] = kind.split('.');
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const child of children.flat()) {
    if (child) made.append(child);
  }
  return made;
}

/**
 * @template {HTMLElement} T
 * @param {T} target
 * @param {Record<string, string>} attributes
 */
function withAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
  return target;
}

/** @param {Line} line @param {string[]} styles */
function lineView(line, styles) {
  return element('div.line', line.map((piece) => {
    if (typeof piece === 'string') return piece;
    const [text, style, cells, changed] = piece;
    const span = element(changed ? 'mark' : 'span', text);
    span.style.cssText = styles[style];
    if (cells) {
      span.classList.add('cells');
      span.style.setProperty('--cells', String(cells));
    }
    return span;
  }));
}

/** @param {ScreenData} screen @param {string[]} styles */
function screenView(screen, styles) {
  const grid = element('div.grid', screen.lines.map((line) => lineView(line, styles)));
  const [column, row] = screen.cursor;
  if (column >= 0) {
    grid.appendChild(element('i.cursor')).style.cssText = `--x:${column};--y:${row}`;
  }
  const view = element('div.screen', grid);
  view.style.cssText = `--columns:${screen.columns};--rows:${screen.rows}`;
  return view;
}

/** @param {string} kind @param {string} title @param {string} note @param {Child} content */
function windowView(kind, title, note, content) {
  const caption = element('figcaption', element('b', title), element('span', note));
  return element(`figure.window${kind}`, caption, content);
}

/** @param {Geometry} screen */
function sizeText(screen) {
  return `${screen.columns} × ${screen.rows}`;
}

/** @param {DiffRow[]} rows @param {string[]} styles @param {string[]} titles */
function diffView(rows, styles, titles) {
  const cells = rows.flatMap((row) => {
    if (typeof row === 'string') return [element('div.gap', row)];
    const [changed, ...sides] = row;
    return sides.flatMap((side, index) => {
      if (!side) return [element('div.absent')];
      const kind = changed ? ['.removed', '.added'][index] : '';
      return [
        element(`div.number${kind}`, `${side[0]} ${changed ? '−+'[index] : ' '}`),
        element(`div.text${kind}`, lineView(side[1], styles)),
      ];
    });
  });
  const heads = titles.map((title, index) => element(`div.head.${['old', 'new'][index]}`, title));
  return element('div.diff.window', heads, cells);
}

/** @param {Difference} difference @param {string[]} styles */
function differenceView({dimension, place, verdict, screens, rows, values}, styles) {
  const titles = ['Expected', 'Actual'];
  /** @type {(index: number, note: string, content: Child) => HTMLElement} */
  const side = (index, note, content) =>
    windowView(['.old', '.new'][index], titles[index], note, content);
  const pair = screens ?
    screens.map((screen, index) => side(index, sizeText(screen), screenView(screen, styles))) :
    (values || []).map((value, index) =>
      side(index, '', value === null ? element('pre.none', 'nothing') : element('pre', value)));
  return element('article.difference',
    element('h3', element('span.tag', dimension), place, element('small', verdict)),
    rows ? diffView(rows, styles, titles) : element('div.pair', pair));
}

/** @param {string} title @param {Child[]} content */
function sectionView(title, content) {
  return content.some(Boolean) && element('section', element('h2', title), content);
}

/** @param {string} label @param {string | undefined} command */
function commandView(label, command) {
  if (!command) return null;
  const code = element('code', command);
  const copy = withAttributes(element('button', 'Copy'), {'aria-label': `Copy: ${label}`});
  copy.onclick = () => {
    getSelection()?.selectAllChildren(code);
    if (document.execCommand('copy')) copy.textContent = 'Copied';
  };
  return element('div.command', element('span', label), code, copy);
}

/** @param {Run} run @param {string[]} styles */
function runViews(run, styles) {
  const panels = run.panels.map(({name, screen, lines}) => {
    if (screen) return windowView('', name, sizeText(screen), screenView(screen, styles));
    const text = element('div.flow', (lines || []).map((line) => lineView(line, styles)));
    return windowView('.wide', name, '', withAttributes(text, {tabindex: '0'}));
  });
  const files = run.files.map(({summary, rows}, index) => {
    if (!rows.length) return element('div.file', summary);
    const file = element('details.file',
      element('summary', summary), diffView(rows, styles, ['Before', 'After']));
    return index < 5 ? withAttributes(file, {open: ''}) : file;
  });
  return [
    sectionView('Playback', [run.moments && playerView(run.moments, styles)]),
    sectionView('Output', [panels.length > 0 && element('div.panels', panels)]),
    sectionView('Files', files),
    ...run.listings.map(({title, lines}) =>
      sectionView(title, [element('pre.listing', lines.join('\n'))])),
    ...run.omissions.map((text) => element('p.note', text)),
  ];
}

/** @param {Details} details */
function detailsView(details) {
  const {problems, notes, differences = [], run, styles = []} = details;
  const diff = details.diff && element('pre.listing', details.diff);
  const commands = [commandView('Rerun', details.rerun), commandView('Accept', details.accept)];
  return element('div.details',
    details.description && element('p.description', details.description),
    problems.map(({place, summary, detail}) => element('div.problem',
      element('b', summary), place && element('code', place), detail && element('pre', detail))),
    notes.map((note) => element('p.note', note)),
    commands.some(Boolean) && element('div.commands', commands),
    sectionView('Differences', [
      ...differences.map((difference) => differenceView(difference, styles)),
      differences.length && diff ? element('details', element('summary', 'As text'), diff) : diff,
    ]),
    run && runViews(run, styles));
}
