// The header, and the alerts under it.

import { byId, dot, h, nextSteps, sync } from './dom.js';
import { clock, date, duration } from './format.js';
import { poll } from './poll.js';
import { select } from './route.js';

const tones = { ready: 'good', starting: 'pending', paused: 'pending', failing: 'bad', unhealthy: 'bad' };

function loopPill(loop) {
  if (!loop) return { label: 'loop', text: 'not running', hint: 'ctrldev dev reloads on save' };
  const label = loop.command;
  if (loop.phase === 'reloading') return { label, tone: 'busy', text: `reloading ${loop.files}` };
  if (loop.phase === 'starting') return { label, tone: 'busy', text: 'starting' };
  if (loop.failure) return { label, tone: 'bad', text: 'waiting for a fix' };
  const last = loop.reload;
  return {
    label, tone: 'good', text: 'watching',
    detail: last && `${last.did.join(', ')} in ${duration(last.seconds)}`,
    hint: last && `${last.files}, at ${clock(last.at)}`,
  };
}

function pills({ saved, savedAt, status, loop }) {
  if (saved) return [{ label: 'trace', text: 'saved file', detail: savedAt && date(savedAt) }];
  if (!status) return [];
  const { cluster, manager, others = [], forwards = [] } = status;
  return [
    loopPill(loop),
    ...[manager, ...others].filter(Boolean).map((each) => ({
      label: others.length ? each.name : 'manager', tone: tones[each.state], text: each.state, hint: each.reason ?? each.where,
      detail: (each.run === 'pod' ? 'in a pod' : 'on the host') + (each.restarts ? `, restarts: ${each.restarts}` : ''),
    })),
    {
      label: 'cluster', tone: tones[cluster.state], text: cluster.state, hint: cluster.reason || cluster.unseen,
      detail: [cluster.type, cluster.version].filter(Boolean).join(' ') + (cluster.simulatedPods ? ', simulated pods' : '') + (cluster.unseen ? ', seen in part' : ''),
    },
    ...forwards.map((forward) => ({ label: 'forward', text: `:${forward.port}`, hint: forward.target, link: forward.url })),
  ].filter(Boolean);
}

const drawPill = ({ label, tone, text, detail, hint, link }) =>
  h(link ? 'a.pill' : 'span.pill', { title: hint, href: link, target: link && '_blank' },
    !link && dot(tone), h('span.muted', label), h('strong', text), detail && h('span.muted.detail', detail));

const drawAlert = (alert) =>
  h('div.alert', { 'data-tone': alert.tone },
    h('p', h('strong', alert.title), alert.at && [' ', h('time.muted', { title: alert.at }, `at ${clock(alert.at)}`)],
      alert.object && [' ', h('button.link', { type: 'button', click: () => select(alert.object) }, 'Show its writes')]),
    alert.message && h('pre', alert.message), nextSteps(alert));

export function startStatus(onState) {
  poll('state', {
    every: 400,
    // These requests keep ctrldev collecting, so that the charts have no gap after a while in the editor.
    inBackground: true,
    show(state) {
      byId('title').textContent = state.title;
      document.title = `${state.alerts?.some(({ tone }) => tone === 'bad') ? '✗ ' : ''}${state.title} · ctrldev`;
      sync(byId('status'), pills(state), drawPill);
      sync(byId('alerts'), state.alerts ?? [], drawAlert);
      onState(state);
    },
    failed() {
      sync(byId('status'), [{ label: 'ctrldev', tone: 'bad', text: 'disconnected' }], drawPill);
      sync(byId('alerts'), [{
        tone: 'pending', title: 'ctrldev does not answer', message: 'This is what the page saw last.',
        next: ['run `ctrldev dev` or `ctrldev ui`, and open the address that it prints'],
      }], drawAlert);
    },
  });
}
