// The selected object: its conditions, and the tree of what it owns.

import { byId, dot, fill, h, nextSteps, notice } from './dom.js';
import { clock, path } from './format.js';
import { poll } from './poll.js';
import { onRoute, select, selected } from './route.js';

const drawCondition = (condition) =>
  h('li.condition', dot(condition.tone),
    h('div',
      h('p', h('strong', condition.type), h('span.state', { 'data-tone': condition.tone }, condition.status), h('span', condition.reason),
        condition.stale && h('span.badge', { 'data-tone': 'pending' }, 'earlier generation'),
        Date.parse(condition.since) > 0 && h('time.muted', { title: condition.since }, clock(condition.since))),
      condition.message && h('p.muted', condition.message)));

const drawNode = (object) =>
  h('button.node', { type: 'button', id: `node-${object.uid}`, title: `${object.kind} ${path(object)}`, click: () => select(object) },
    dot(object.tone), h('span.muted', object.kind), h('span.name', object.name), h('span.state', { 'data-tone': object.tone }, object.state));

function drawChildren({ children = [], omitted }) {
  return (children.length > 0 || omitted > 0) && h('ul',
    children.map((child) => h('li', drawNode(child), drawChildren(child))),
    omitted && h('li', h('span.node.muted', `and ${omitted} more`)));
}

function facts({ generation, observedGeneration, finalizers }) {
  return [
    generation && `generation ${generation}` + (observedGeneration ? `, observed ${observedGeneration}` : ''),
    finalizers && `finalizers: ${finalizers.join(', ')}`,
  ].filter(Boolean).join(' · ');
}

function drawObject(object) {
  return [
    h('div.bar', h('h2', h('span.muted', object.kind), ' ', path(object)),
      object.state && h('span.badge', { 'data-tone': object.tone }, object.state)),
    h('div.body',
      object.cause && h('div.alert.cause', { 'data-tone': object.tone }, h('p', object.cause.message), nextSteps(object.cause)),
      h('p.muted', facts(object)),
      object.owners && [h('h3', 'Owned by'), h('div.owners', object.owners.map(drawNode))],
      object.conditions && [h('h3', 'Conditions'), h('ul', object.conditions.map(drawCondition))],
      h('h3', 'Owns'),
      h('div.tree', drawChildren(object) || h('p.muted', 'Nothing.'))),
  ];
}

const absence = (wanted) =>
  wanted ? `${wanted.kind} ${path(wanted)} is not there now.` : 'Select a resource to see its conditions, what it owns, and only its timeline.';

export function startDetail() {
  const panel = byId('detail');

  function show({ root, loading, problem }) {
    const focused = panel.contains(document.activeElement) && document.activeElement.id;
    const scrolled = panel.querySelector('.body')?.scrollTop;
    fill(panel, root ? drawObject(root) : notice(problem ?? { message: loading ? 'Loading…' : absence(selected()) }));
    panel.querySelector('.body')?.scrollTo(0, scrolled);
    if (focused) (byId(focused) ?? panel).focus({ preventScroll: true });
  }

  const refresh = poll('tree', { costly: true, query: selected, show });
  onRoute(() => (selected() ? refresh() : show({})));
  if (!selected()) show({});
}
