// The page: the header, the list of scenarios, and the keys.

/**
 * @typedef {{id: string, name: string, tags: string, outcome: string, us: number,
 *   summary: string}} Entry
 * @typedef {Entry & {index: number, title: string, words: string, row: HTMLElement}} Item
 * @typedef {{size: number, started: number, us: number, notices: string[]}} Suite
 */

/** In the order of the list. */
const OUTCOMES = [
  'failed', 'invalid', 'refused', 'inconclusive', 'not_run', 'updated', 'passed', 'skipped',
];

/** @param {string} id */
function dataOf(id) {
  return JSON.parse(document.getElementById(id)?.textContent || 'null');
}

/** @param {number} microseconds */
function durationText(microseconds) {
  const ms = microseconds / 1000;
  return ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** @param {string} outcome */
function outcomeText(outcome) {
  return outcome.replace('_', ' ');
}

function switchTheme() {
  const {dataset} = document.documentElement;
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  dataset.theme = (dataset.theme || system) === 'dark' ? 'light' : 'dark';
}

/** @param {Child[]} content */
function headerView(content) {
  const theme = withAttributes(element('button.theme', '◐'),
    {'aria-label': 'Switch between light and dark', title: 'Light or dark (t)'});
  theme.onclick = switchTheme;
  return element('header', element('b.brand', 'retake'), content, theme);
}

/** @param {Suite} suite @returns {Item[]} */
function itemsOf(suite) {
  const items = Array.from({length: suite.size}, (_, index) => {
    /** @type {Entry} */
    const entry = dataOf(`e${index}`);
    const title = entry.id.replace(/\.retake\.(ya?ml|json)(?=#|$)/, '');
    const row = element(`li.${entry.outcome}`, element('b', title),
      element('time', entry.us > 0 && durationText(entry.us)),
      element('span', entry.summary || entry.name || outcomeText(entry.outcome)));
    withAttributes(row, {role: 'option', id: `row${index}`, title: entry.id});
    const words = [entry.id, title, entry.name, entry.tags, entry.outcome, entry.summary];
    return {...entry, index, title, row, words: words.join(' ').toLowerCase()};
  });
  return items.sort((a, b) => OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome));
}

/** @param {Item} item */
function scenarioView(item) {
  /** @type {Details} */
  const details = dataOf(`d${item.index}`);
  const said = details.problems.some(({summary}) => item.summary.includes(summary));
  const took = item.us > 0 && durationText(item.us);
  const facts = [item.name, !said && item.summary, details.run?.exit, took];
  return [
    element('h1', element(`span.badge.${item.outcome}`, outcomeText(item.outcome)),
      element('span', item.id)),
    element('p.facts', facts.filter(Boolean).join(' · '),
      item.tags.split(' ').map((tag) => tag && element('span.tag', tag))),
    detailsView(details),
  ];
}

/** A button for each outcome that occurs. @param {Item[]} items @param {() => void} onChange */
function outcomeFilters(items, onChange) {
  return OUTCOMES.flatMap((outcome) => {
    const count = items.filter((item) => item.outcome === outcome).length;
    if (!count) return [];
    const button = element(`button.filter.${outcome}`,
      element('b', count.toLocaleString('en')), ` ${outcomeText(outcome)}`);
    const pressed = () => button.getAttribute('aria-pressed') === 'true';
    button.setAttribute('aria-pressed', 'false');
    button.onclick = () => {
      button.setAttribute('aria-pressed', String(!pressed()));
      onChange();
    };
    const share = element(`i.${outcome}`);
    share.style.flexGrow = String(count);
    const release = () => button.setAttribute('aria-pressed', 'false');
    return [{outcome, button, share, pressed, release}];
  });
}

/** @param {Record<string, () => void>} actions By key. */
function listenToKeys(actions) {
  document.addEventListener('keydown', (event) => {
    const {target, key} = event;
    if (event.ctrlKey || event.metaKey || event.altKey || !(key in actions)) return;
    if (!(target instanceof Element)) return;
    const named = key.length > 1;
    const typing = target.matches('[type=search]');
    if (typing && (!named || key === 'Home' || key === 'End')) return;
    const inList = target.matches('body, nav input, nav ul');
    if (named && !inList && key !== 'Escape') return;
    if (typing && key === 'Escape' && /** @type {HTMLInputElement} */ (target).value) return;
    event.preventDefault();
    actions[key]();
  });
}

const COMMON_KEYS = {
  t: switchTheme,
  p: () => /** @type {HTMLElement?} */ (document.querySelector('.play'))?.click(),
};

function keysView() {
  const keys = [['/', 'search'], ['↑↓', 'move'], ['⏎', 'open'], ['esc', 'back'],
    ['p', 'play'], ['t', 'theme']];
  return element('footer', keys.map(([key, what]) => element('span', element('kbd', key), what)));
}

/** What the address says after its `#`: decoded, and as it stands. */
function linkedNames() {
  const written = location.hash.slice(1);
  const decoded = written.replace(/(%[0-9a-f]{2})+/gi, (escapes) => {
    try {
      return decodeURIComponent(escapes);
    } catch {
      return escapes;
    }
  });
  return [decoded, written].map((name) => name.replace(/^\.\//, ''));
}

/** @param {Suite} suite */
function showSuite(suite) {
  const items = itemsOf(suite);
  const filters = outcomeFilters(items, narrow);
  const search = withAttributes(document.createElement('input'),
    {type: 'search', placeholder: 'Search scenarios', 'aria-label': 'Search scenarios'});
  const list = withAttributes(element('ul', items.map(({row}) => row)),
    {role: 'listbox', tabindex: '0', 'aria-label': 'Scenarios'});
  const main = withAttributes(element('main'), {tabindex: '0', 'aria-label': 'The scenario'});
  let shown = items;
  /** @type {Item | undefined} */
  let selected;

  /** @param {Item | undefined} item @param {Node[]} content */
  function show(item, content) {
    const hadFocus = main.contains(document.activeElement);
    selected?.row.removeAttribute('aria-selected');
    selected = item;
    item?.row.setAttribute('aria-selected', 'true');
    item?.row.scrollIntoView({block: 'nearest'});
    list.setAttribute('aria-activedescendant', item?.row.id || '');
    main.replaceChildren(...content);
    main.scrollTop = 0;
    revealMarks(main);
    if (hadFocus) main.focus({preventScroll: true});
  }

  /** The address always names what is shown. @param {Item | undefined} item */
  function select(item) {
    if (item && item === selected) return;
    show(item, item ? scenarioView(item) : [element('p.empty', 'No scenario matches.')]);
    const hash = item ? `#${encodeURIComponent(item.id)}` : '';
    if (location.hash !== hash) history.replaceState(null, '', location.href.split('#')[0] + hash);
  }

  function hideUnmatched() {
    const words = search.value.toLowerCase().split(/\s+/);
    const outcomes = filters.filter(({pressed}) => pressed()).map(({outcome}) => outcome);
    shown = items.filter((item) => {
      item.row.hidden = !words.every((word) => item.words.includes(word)) ||
        (outcomes.length > 0 && !outcomes.includes(item.outcome));
      return !item.row.hidden;
    });
  }

  function narrow() {
    hideUnmatched();
    select(selected && !selected.row.hidden ? selected : shown[0]);
  }

  function followLink() {
    const names = linkedNames();
    if (!names[0]) return select(shown[0]);
    const [item] = /** @type {const} */ (['id', 'title']).flatMap((key) =>
      names.flatMap((name) => items.filter((one) => one[key].replace(/^\.\//, '') === name)));
    if (!item) {
      const message = element('p.empty', `This report has no scenario “${names[0]}”.`);
      return show(undefined, [withAttributes(message, {role: 'alert'})]);
    }
    if (item.row.hidden) {
      search.value = '';
      for (const {release} of filters) release();
      hideUnmatched();
    }
    select(item);
  }

  /** @param {number} rows */
  const move = (rows) => () => {
    const to = (selected ? shown.indexOf(selected) : -1) + rows;
    if (shown.length) select(shown[Math.max(0, Math.min(to, shown.length - 1))]);
  };
  search.oninput = narrow;
  list.onclick = (event) => {
    const path = event.composedPath();
    const item = shown.find(({row}) => path.includes(row));
    if (item) select(item);
  };
  window.onhashchange = followLink;
  listenToKeys({
    ...COMMON_KEYS,
    '/': () => search.focus(),
    j: move(1), ArrowDown: move(1), PageDown: move(15), End: move(Infinity),
    k: move(-1), ArrowUp: move(-1), PageUp: move(-15), Home: move(-Infinity),
    Enter: () => main.focus(),
    Escape: () => list.focus(),
  });

  const started = suite.started > 0 && new Date(suite.started * 1000).toLocaleString();
  const notices = suite.notices.length > 0 && element('details.notices',
    element('summary', `Notices (${suite.notices.length})`),
    suite.notices.map((notice) => element('p', notice)));
  document.body.prepend(
    headerView([...filters.map(({button}) => button),
      element('span.when', [durationText(suite.us), started].filter(Boolean).join(' · '))]),
    element('div.shares', filters.map(({share}) => share)),
    element('div.columns', element('nav', search, list, notices, keysView()), main));
  followLink();
}

function showCapture() {
  /** @type {Details} */
  const details = dataOf('d0');
  const main = element('main', element('h1', document.title),
    element('p.facts', details.run?.exit), detailsView(details));
  document.body.prepend(headerView([element('span.when')]), main);
  listenToKeys(COMMON_KEYS);
  revealMarks(main);
}

if (dataOf('suite')) {
  showSuite(dataOf('suite'));
} else {
  showCapture();
}
document.getElementById('fallback')?.remove();
