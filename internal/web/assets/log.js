// One line of the manager's log.

import { h } from './dom.js';
import { clock, count, path } from './format.js';

const tones = { warn: 'pending', error: 'bad' };

// splitFields cuts a message where its key=value pairs begin.
function splitFields(message) {
  const at = message.search(/ [\w.-]+=/);
  return at < 0 ? [message] : [message.slice(0, at), message.slice(at)];
}

export function drawLine(line) {
  const [text, fields] = splitFields(line.message);
  return h('li.log', { 'data-tone': tones[line.level] },
    h('time.muted', { title: line.time }, clock(line.time)),
    h('span.level', line.level),
    h('p',
      line.controller && [h('span.source', line.controller), ' '],
      line.object?.name && [h('strong', path(line.object)), ' '],
      h('span', text), h('span.muted', fields),
      line.count > 1 && [' ', h('span.badge', `×${count(line.count)}`)]));
}
