// One entry of the timeline, with its diff.

import { dot, h } from './dom.js';
import { clock, millis, path } from './format.js';
import { select } from './route.js';

const shownAtFirst = 4;
// Below this length a value is read at a glance, and needs no mark on the part that differs.
const longValue = 28;

// marked splits two texts around the part in which they differ.
function marked(before, after) {
  const [a, b] = [[...before], [...after]];
  const shorter = Math.min(a.length, b.length);
  if (shorter < longValue) return [before, after];
  let start = 0;
  let end = 0;
  while (start < shorter && a[start] === b[start]) start++;
  while (start + end < shorter && a.at(-1 - end) === b.at(-1 - end)) end++;
  if (start + end < shorter / 3) return [before, after];
  return [a, b].map((text) => {
    const stop = text.length - end;
    return [text.slice(0, start).join(''), h('mark', text.slice(start, stop).join('')), text.slice(stop).join('')];
  });
}

function drawChange(change) {
  const [before, after] = marked(change.old ?? '', change.new ?? '');
  const [sign, tone] = !change.old ? ['+', 'good'] : !change.new ? ['−', 'bad'] : ['~', 'pending'];
  return h('li', h('span.sign', { 'data-tone': tone }, sign),
    h('p', h('span', change.path), ' ', change.old && h('del', before), change.old && change.new && h('span.muted', ' → '), change.new && h('ins', after)));
}

function drawDiff({ changes, omitted }) {
  // A button for one more line would take up as much room as that line.
  const shown = changes.length > shownAtFirst + 1 ? shownAtFirst : changes.length;
  const unrecorded = omitted && h('li.muted', `${omitted} more were not recorded`);
  const rest = h('li', h('button.link', {
    type: 'button',
    click() {
      rest.replaceWith(...changes.slice(shown).map(drawChange), unrecorded ?? '');
      diff.focus();
    },
  }, `${changes.length - shown} more fields`));
  const diff = h('ul.diff', { tabindex: -1 }, changes.slice(0, shown).map(drawChange), shown < changes.length ? rest : unrecorded);
  return diff;
}

function drawObject(object) {
  const parts = [h('span.muted', object.kind), ' ', object.name ? path(object) : object.namespace && `in ${object.namespace}`];
  return object.name ? h('button.link.object', { type: 'button', title: 'Show only this object', click: () => select(object) }, parts) : h('span', parts);
}

function drawHeadline(entry) {
  if (entry.type === 'notice') return h('p.verdict', entry.message);
  const isRequest = entry.type === 'request';
  return [
    h('p.headline',
      h('span.actor', { 'data-manager': entry.manager, 'data-builtin': entry.builtin }, entry.actor),
      entry.action && h('span.action', entry.action),
      entry.object && drawObject(entry.object),
      !isRequest && h('span.message', entry.message),
      entry.aside && h('span.muted', entry.aside),
      entry.outcome && h('span.badge', entry.outcome)),
    isRequest && entry.message && h('p.message', entry.message),
  ];
}

export const drawEntry = (entry) =>
  h('li.entry', { 'data-type': entry.type, 'data-tone': entry.tone },
    h('time', { title: entry.time }, clock(entry.time), h('span.millis', millis(entry.time))),
    dot(entry.tone ?? (entry.manager ? 'manager' : undefined)),
    h('div', drawHeadline(entry), entry.changes && drawDiff(entry),
      entry.likelyTrigger && h('p.trigger', h('strong', 'likely trigger'), ' ', entry.likelyTrigger)));
