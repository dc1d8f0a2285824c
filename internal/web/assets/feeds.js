// The timeline and the log: two lists, newest first, that share a search box and follow the selected object.

import { byId, fill, h, notice, sync } from './dom.js';
import { path } from './format.js';
import { drawLine } from './log.js';
import { poll } from './poll.js';
import { feed, onRoute, openFeed, select, selected } from './route.js';
import { drawEntry } from './timeline.js';

const pageSize = 100;

// inPlace lets change add rows at the top, and keeps the one that is being read where it is.
function inPlace(panel, rows, change) {
  const top = (node) => node.getBoundingClientRect().top;
  const read = panel.scrollTop > 0 && [...rows.children].find((row) => top(row) >= top(panel));
  const before = read && top(read);
  change();
  if (read?.isConnected) panel.scrollTop += top(read) - before;
}

function startFeed(name, command, drawRow, isPaused) {
  const [panel, tab, choice, search] = [name, `${name}-tab`, `${name}-show`, 'search'].map(byId);
  const notices = h('div');
  const rows = h('ol');
  const more = h('button.more', { type: 'button', hidden: '' }, 'Show earlier');
  const end = h('p.notice', { hidden: '' }, 'The page keeps only the newest entries. ', h('code', command), ' reaches further back.');
  let limit = pageSize;
  // shown is the last answer. A pause holds on to its moment, whatever else the user asks for.
  let shown;
  fill(panel, notices, rows, more, end);

  function query() {
    const oldest = panel.scrollTop > 0 && shown?.rows.at(-1);
    return {
      ...selected(), search: search.value, show: choice.value, limit,
      until: (isPaused() && shown?.newest) || '', keep: oldest ? oldest.began ?? oldest.time : '',
    };
  }

  const refresh = poll(name, {
    every: 600,
    query: () => (feed() === name ? query() : null),
    show(view) {
      shown = view;
      const isFiltered = selected() || search.value || choice.value;
      const empty = view.rows.length === 0 && { message: view.loading ? 'Loading…' : isFiltered ? 'Nothing matches.' : 'Nothing yet.' };
      sync(notices, [view.problem ?? empty].filter(Boolean), notice);
      inPlace(panel, rows, () => sync(rows, view.rows, drawRow));
      more.hidden = !view.more;
      end.hidden = !view.cut || view.more;
    },
  });

  function ask(rowsWanted) {
    limit = rowsWanted;
    refresh();
  }

  function restart() {
    const isOpen = feed() === name;
    panel.hidden = choice.hidden = !isOpen;
    tab.setAttribute('aria-selected', isOpen);
    tab.tabIndex = isOpen ? 0 : -1;
    panel.scrollTop = 0;
    ask(pageSize);
  }

  tab.addEventListener('click', () => openFeed(name));
  more.addEventListener('click', () => ask(rows.children.length + pageSize));
  search.addEventListener('input', restart);
  choice.addEventListener('change', restart);
  onRoute(() => {
    shown = undefined;
    restart();
  });
  restart();
}

function showScope() {
  const object = selected();
  fill(byId('scope'), object && [h('span.name', `${object.kind} ${path(object)}`), h('span', { 'aria-hidden': 'true' }, '×')]).hidden = !object;
}

export function startFeeds() {
  const pause = byId('pause');
  const isPaused = () => pause.ariaPressed === 'true';
  pause.addEventListener('click', () => (pause.ariaPressed = String(!isPaused())));
  byId('scope').addEventListener('click', () => select(null));
  onRoute(showScope);
  showScope();

  startFeed('timeline', 'ctrldev trace', drawEntry, isPaused);
  startFeed('logs', 'ctrldev logs', drawLine, isPaused);
  byId('logs-tab').parentElement.addEventListener('keydown', ({ key }) => {
    if (key !== 'ArrowLeft' && key !== 'ArrowRight') return;
    openFeed(feed() === 'logs' ? 'timeline' : 'logs');
    byId(`${feed()}-tab`).focus();
  });
}
