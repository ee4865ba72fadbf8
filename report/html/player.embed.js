// The player. Its slider counts moments, since most of a run is over within milliseconds.
/* exported playerView */

/**
 * The screen at each moment. Screens share the rows that did not change.
 * @param {Moment[]} moments
 */
function screensOf(moments) {
  /** @type {ScreenData} */
  let screen = {columns: 80, rows: 24, cursor: [0, 0], lines: []};
  return moments.map(({picture}) => {
    if (picture) {
      const lines = Array.from({length: picture.rows}, (_, row) => screen.lines[row] || []);
      for (const [row, line] of picture.changes) lines[row] = line;
      screen = {...picture, lines};
    }
    return screen;
  });
}

/**
 * A tick on the timeline and an entry in the list for each step and request.
 * @param {Moment[]} moments
 * @param {(index: number) => void} seek
 */
function marksOf(moments, seek) {
  return moments.flatMap(({at, mark}, index) => {
    if (!mark) return [];
    const tick = withAttributes(element(`i.tick.${mark.kind}`), {title: mark.text});
    tick.style.left = `${(100 * index) / Math.max(moments.length - 1, 1)}%`;
    const entry = element(`button.mark.${mark.kind}`, element('time', `${at} ms`),
      element('span', mark.text, mark.note && element('small', mark.note)));
    entry.tabIndex = -1;
    tick.onclick = entry.onclick = () => seek(index);
    return [{index, tick, entry}];
  });
}

/** @param {Moment[]} moments @param {string[]} styles */
function playerView(moments, styles) {
  const screens = screensOf(moments);
  const last = moments.length - 1;
  const stage = element('div.stage');
  const clock = element('output');
  const play = element('button.play');
  const slider = withAttributes(document.createElement('input'),
    {type: 'range', min: '0', max: String(last), 'aria-label': 'Moment of the run'});
  const marks = marksOf(moments, seek);
  const list = element('div.marks', marks.map(({entry}) => entry));
  let timer = 0;

  /** @param {number} index */
  function show(index) {
    const screen = screens[index];
    stage.replaceChildren(windowView('', 'Terminal', sizeText(screen), screenView(screen, styles)));
    slider.value = String(index);
    clock.textContent = `${moments[index].at} ms`;
    const current = marks.filter((mark) => mark.index <= index).pop();
    slider.setAttribute('aria-valuetext', current?.entry.textContent || clock.textContent);
    for (const mark of marks) mark.entry.classList.toggle('current', mark === current);
    if (current) list.scrollTop = current.entry.offsetTop - list.clientHeight / 2;
  }

  /** @param {number} index */
  function seek(index) {
    clearTimeout(timer);
    timer = 0;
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
    playFrom(index === last ? 0 : index);
  };
  slider.oninput = () => seek(slider.valueAsNumber);

  // It opens on the last step, since a full-screen program wipes its screen when it ends.
  const steps = marks.filter(({index}) => moments[index].mark?.kind !== 'request');
  seek(steps.length ? steps[steps.length - 1].index : last);
  const track = element('div.track', element('div.ticks', marks.map(({tick}) => tick)), slider);
  return element('div.player', element('div.controls', play, track, clock), stage,
    marks.length > 0 && element('div.side', list));
}
