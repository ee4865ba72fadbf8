// The player. Its slider counts moments, since most of a run is over within milliseconds.
/* exported playerView */

/**
 * Each program's screen at each moment. Screens share the rows that did not change.
 * @param {Moment[]} moments
 */
function screensOf(moments) {
  /** @type {Map<string, ScreenData>} */
  let screens = new Map();
  return moments.map(({program = '', picture}) => {
    if (picture) {
      const before = screens.get(program)?.lines || [];
      const lines = Array.from({length: picture.rows}, (_, row) => before[row] || []);
      for (const [row, line] of picture.changes) lines[row] = line;
      screens = new Map(screens).set(program, {...picture, lines});
    }
    return screens;
  });
}

/**
 * A window for each program. They stay in the page, so that none loses the focus or its scrolling.
 * @param {Moment[]} moments
 * @param {string[]} styles
 */
function stageOf(moments, styles) {
  const screens = screensOf(moments);
  const programs = [...screens[screens.length - 1].keys()];
  const windows = programs.map((program) => {
    const name = {'': programs.length > 1 ? 'main' : 'Terminal', $: 'run steps'}[program];
    const screen = element('div.screen');
    const view = windowView('', typeof name === 'string' ? name : program, '', screen);
    const all = screens.flatMap((each) => each.get(program) || []);
    const rows = programs.length > 1 ? rowsInUse(all) : undefined;
    return {program, screen, view, rows, size: view.querySelector('figcaption span')};
  });
  /** @param {number} index */
  const show = (index) => {
    for (const {program, screen, view, rows, size} of windows) {
      const drawn = screens[index].get(program);
      screen.replaceChildren(
        drawn ? gridView(drawn, styles, rows) : element('pre.none', 'nothing yet'));
      size?.replaceChildren(drawn ? sizeText(drawn) : '');
      const isActive = windows.length > 1 && program === (moments[index].program || '');
      view.classList.toggle('active', isActive);
    }
  };
  /** @param {number} index */
  const isBlank = (index) =>
    [...screens[index].values()].every(({lines}) => lines.every((line) => !line.length));
  return {view: element('div.stage', windows.map(({view}) => view)), show, isBlank};
}

/**
 * A tick on the timeline and an entry in the list for each step and request.
 * @param {Playback} playback
 * @param {(index: number) => void} seek
 */
function marksOf({moments, timed}, seek) {
  return moments.flatMap(({at, mark}, index) => {
    if (!mark) return [];
    const tick = withAttributes(element(`i.tick.${mark.kind}`), {title: mark.text});
    tick.style.left = `${(100 * index) / Math.max(moments.length - 1, 1)}%`;
    const entry = element(`button.mark.${mark.kind}`, timed && element('time', `${at} ms`),
      element('span', mark.text, mark.note && element('small', mark.note)));
    entry.tabIndex = -1;
    tick.onclick = entry.onclick = () => seek(index);
    return [{index, kind: mark.kind, tick, entry}];
  });
}

/** The arrow keys go from mark to mark. @param {HTMLElement} list */
function listenToArrows(list) {
  list.onkeydown = (event) => {
    const entry = /** @type {HTMLElement} */ (event.target);
    const next = {ArrowUp: entry.previousSibling, ArrowDown: entry.nextSibling}[event.key];
    if (!(next instanceof HTMLButtonElement)) return;
    event.preventDefault();
    next.click();
    next.focus();
  };
}

/** @param {Playback} playback @param {string[]} styles */
function playerView(playback, styles) {
  const {moments, timed, leftOut} = playback;
  const last = moments.length - 1;
  const stage = stageOf(moments, styles);
  const clock = element('output');
  const play = element('button.play');
  const slider = withAttributes(document.createElement('input'),
    {type: 'range', min: '0', max: String(last), 'aria-label': 'Moment of the run'});
  const marks = marksOf(playback, seek);
  const list = element('div.marks', marks.map(({entry}) => entry),
    leftOut > 0 && element('p.note', `${leftOut} more steps and requests are left out`));
  let timer = 0;
  /** Until the viewer picks a moment, Play starts at the first. */
  let picked = false;

  /** @param {number} index */
  function show(index) {
    stage.show(index);
    slider.value = String(index);
    clock.textContent = timed ? `${moments[index].at} ms` : `${index + 1} of ${last + 1}`;
    const current = marks.filter((mark) => mark.index <= index).pop();
    slider.setAttribute('aria-valuetext', current?.entry.textContent || clock.textContent);
    for (const mark of marks) {
      mark.entry.classList.toggle('current', mark === current);
      mark.entry.tabIndex = mark === (current || marks[0]) ? 0 : -1;
    }
    revealCurrentMark(list);
  }

  /** @param {number} index */
  function seek(index) {
    clearTimeout(timer);
    timer = 0;
    picked = true;
    play.textContent = 'Play';
    show(index);
  }

  /** Keeps the run's pauses, within what a viewer can follow. @param {number} index */
  function playFrom(index) {
    if (index === last || !slider.isConnected) return seek(index);
    show(index);
    const {at, mark} = moments[index];
    const pause = Math.max(moments[index + 1].at - at, mark ? 450 : 60);
    timer = setTimeout(() => playFrom(index + 1), Math.min(pause, 1500));
  }

  play.onclick = () => {
    const index = slider.valueAsNumber;
    if (timer) return seek(index);
    play.textContent = 'Pause';
    playFrom(picked && index < last ? index : 0);
  };
  slider.oninput = () => seek(slider.valueAsNumber);
  listenToArrows(list);

  // It opens on the last step with something to see, since a full-screen program ends by wiping it.
  const steps = marks.filter(({kind, index}) =>
    kind === 'failed' || (kind === 'step' && !stage.isBlank(index)));
  seek(steps.pop()?.index ?? last);
  picked = false;
  const track = element('div.track', element('div.ticks', marks.map(({tick}) => tick)), slider);
  return element('div.player', element('div.controls', play, track, clock), stage.view,
    marks.length > 0 && element('div.side', list));
}
