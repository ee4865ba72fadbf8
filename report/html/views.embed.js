// Draws the parts of one scenario. Captured text only ever becomes text nodes.
/* exported detailsView, revealMarks */

/**
 * @typedef {string | [text: string, style: number, cells: number, changed: number]} Piece
 * @typedef {Piece[]} Line
 * @typedef {{columns: number, rows: number, cursor: [number, number]}} Geometry
 * @typedef {Geometry & {lines: Line[], used?: number}} ScreenData
 * @typedef {[number, Line] | null} DiffSide
 * @typedef {string | {heading: string} |
 *   [changed: number, before: DiffSide, after: DiffSide]} DiffRow
 * @typedef {{kind: string, text: string, note: string}} Mark
 * @typedef {{at: number, program?: string, mark?: Mark,
 *   picture?: Geometry & {changes: [number, Line][]}}} Moment
 * @typedef {{moments: Moment[], timed: boolean, leftOut: number}} Playback
 * @typedef {{dimension: string, place: string, verdict: string, alsoIn: string[],
 *   screens?: (ScreenData | null)[], cursorMoved?: boolean, notes?: string[],
 *   rows?: DiffRow[], values?: (string | null)[]}} Difference
 * @typedef {{exit: string, playback: Playback | null, omissions: string[],
 *   panels: {name: string, screen?: ScreenData, lines?: Line[]}[],
 *   files: {summary: string, rows: DiffRow[]}[], listings: {title: string, lines: string[]}[]}} Run
 * @typedef {{problems: {place: string, summary: string, detail: string}[], notes: string[],
 *   description?: string, diff?: string, rerun?: string, accept?: string,
 *   differences?: Difference[], notReached?: string[], run?: Run, styles?: string[]}} Details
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

/** How many rows show all that is on the screens, and one more. @param {ScreenData[]} screens */
function rowsInUse(screens) {
  let last = 2;
  for (const {lines, cursor} of screens) {
    last = lines.reduce((row, line, at) => (line.length ? Math.max(row, at) : row),
      Math.max(last, cursor[1]));
  }
  return last + 2;
}

/** @param {ScreenData} screen @param {string[]} styles */
function gridView(screen, styles, mostRows = screen.rows) {
  const rows = Math.min(screen.rows, mostRows);
  const grid = element('div.grid',
    screen.lines.slice(0, rows).map((line) => lineView(line, styles)));
  const [column, row] = screen.cursor;
  if (column >= 0) {
    grid.appendChild(element('i.cursor')).style.cssText = `--x:${column};--y:${row}`;
  }
  grid.style.cssText = `--columns:${screen.columns};--rows:${rows}`;
  return grid;
}

/** @param {ScreenData} screen @param {string[]} styles */
function screenView(screen, styles, mostRows = rowsInUse([screen])) {
  return element('div.screen', gridView(screen, styles, mostRows));
}

/** @param {Element} pair */
function scrollTogether(pair) {
  const sides = [...pair.querySelectorAll('.screen')];
  for (const side of sides) {
    side.addEventListener('scroll', () => {
      if (!side.matches(':hover, :focus')) return;
      for (const other of sides) {
        if (other !== side) other.scrollTo(side.scrollLeft, side.scrollTop);
      }
    });
  }
}

/** Scrolls each pair of screens, once in the page, to its first mark. @param {Element} top */
function revealMarks(top) {
  for (const pair of top.querySelectorAll('.pair')) {
    const mark = pair.querySelector('.new mark') || pair.querySelector('mark, .moved .cursor');
    const screen = mark?.closest('.screen');
    if (!mark || !screen) continue;
    const [box, frame] = [mark, screen].map((node) => node.getBoundingClientRect());
    const left = box.right > frame.right - 20 ? box.left - frame.left - frame.width / 2 : 0;
    const down = box.bottom > frame.bottom - 20 ? box.top - frame.top - frame.height / 2 : 0;
    for (const side of pair.querySelectorAll('.screen')) side.scrollBy(left, down);
  }
  top.querySelectorAll('.marks').forEach(revealCurrentMark);
}

/** @param {Element} list The player's steps and requests. */
function revealCurrentMark(list) {
  const current = list.querySelector('.current');
  if (current instanceof HTMLElement) list.scrollTop = current.offsetTop - list.clientHeight / 2;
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
    if ('heading' in row) return [element('div.gap.record', row.heading)];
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
function differenceView(difference, styles) {
  const {dimension, place, verdict, alsoIn, screens, notes = [], rows, values = []} = difference;
  const titles = ['Expected', 'Actual'];
  /** @type {(index: number, note: string, content: Child) => HTMLElement} */
  const side = (index, note, content) =>
    windowView(['.old', '.new'][index], titles[index], note,
      content || element('pre.none', 'nothing'));
  const drawn = (screens || []).flatMap((screen) => screen || []);
  const height = rowsInUse(drawn);
  const pair = element(difference.cursorMoved ? 'div.pair.moved' : 'div.pair', screens ?
    screens.map((screen, index) =>
      side(index, screen ? sizeText(screen) : '', screen && screenView(screen, styles, height))) :
    values.map((value, index) => side(index, '', value !== null && element('pre', value))));
  // A screen that is too wide for any window scrolls, and needs no more room than a narrow one.
  const used = Math.max(30, ...drawn.map((screen) => screen.used || 0));
  pair.style.setProperty('--used', String(used > 100 ? 60 : used));
  pair.classList.toggle('scrolls', used > 100);
  scrollTogether(pair);
  return element('article.difference',
    element('h3', element('span.tag', dimension), element('span', place),
      element('small', verdict)),
    rows ? diffView(rows, styles, titles) : pair,
    notes.map((note) => element('p.remark', note)),
    alsoIn.length > 0 && element('p.remark.also', `Also in: ${alsoIn.join('; ')}`));
}

/** A unified diff, or any other text. @param {string} text */
function diffTextView(text) {
  /** @type {Record<string, string>} */
  const kinds = {'-': 'span.minus', '+': 'span.plus'};
  return element('pre.listing',
    text.split(/^/m).map((line) => line[0] in kinds ? element(kinds[line[0]], line) : line));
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
    copy.focus();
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
  const output = element('div.panels', panels);
  const used = Math.max(70, ...run.panels.map(({screen}) => screen?.used || 0));
  output.style.setProperty('--used', String(used));
  return [
    sectionView('Playback', [run.playback && playerView(run.playback, styles)]),
    sectionView('Output', [panels.length > 0 && output]),
    sectionView('Files', files),
    ...run.listings.map(({title, lines}) =>
      sectionView(title, [element('pre.listing', lines.join('\n'))])),
    ...run.omissions.map((text) => element('p.note', text)),
  ];
}

/** @param {Details} details */
function detailsView(details) {
  const {problems, notes, differences, notReached = [], run, styles = []} = details;
  const diff = details.diff && diffTextView(details.diff);
  const commands = [commandView('Rerun', details.rerun), commandView('Accept', details.accept)];
  return element('div.details',
    details.description && element('p.description', details.description),
    problems.map(({place, summary, detail}) => element('div.problem',
      element('b', summary), place && element('code', place), detail && element('pre', detail))),
    !differences && sectionView('Explanation', [diff]),
    notes.map((note) => element('p.note', note)),
    commands.some(Boolean) && element('div.commands', commands),
    !!differences?.length && sectionView('Differences', [
      ...differences.map((difference) => differenceView(difference, styles)),
      diff && element('details', element('summary', 'As text'), diff),
    ]),
    notReached.length > 0 && sectionView('Not reached', [
      element('p.note', 'The run ended before these were complete, so they were not compared.'),
      element('ul.unreached', notReached.map((place) => element('li', place))),
    ]),
    run && runViews(run, styles));
}
