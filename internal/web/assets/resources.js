// The list of custom resources. Only the rows in sight exist, so its length costs nothing.

import { byId, dot, fill, h, notice, sync } from './dom.js';
import { count, path } from './format.js';
import { poll } from './poll.js';
import { onRoute, sameObject, select, selected } from './route.js';

const rowHeight = 32;
const spareRows = 8;

export function startResources() {
  const list = byId('resources');
  const search = byId('resource-search');
  let view = { rows: [], loading: true };
  let rows = [];

  function drawRow({ row, index, size, isSelected }) {
    const node = h('div.resource', {
      id: `resource-${index}`, role: 'option', 'aria-selected': isSelected, 'aria-posinset': index + 1, 'aria-setsize': size,
      title: `${row.kind} ${path(row)}`, click: () => select(isSelected ? null : row),
    }, dot(row.tone), h('span.name', row.namespace && row.namespace !== 'default' && h('span.muted', `${row.namespace}/`), row.name),
    h('span.muted.kind', row.kind), h('span.state', { 'data-tone': row.tone }, row.state));
    Object.assign(node.style, { top: `${index * rowHeight}px`, height: `${rowHeight}px` });
    return node;
  }

  function selectedIndex() {
    const object = selected();
    return rows.findIndex((row) => sameObject(row, object));
  }

  function draw() {
    byId('resource-rows').style.height = `${rows.length * rowHeight}px`;
    const first = Math.max(0, Math.floor(list.scrollTop / rowHeight) - spareRows);
    const inSight = rows.slice(first, first + Math.ceil(innerHeight / rowHeight) + 2 * spareRows);
    const active = selectedIndex();
    sync(byId('resource-rows'), inSight.map((row, i) => ({ row, index: first + i, size: rows.length, isSelected: first + i === active })), drawRow);
    list.setAttribute('aria-activedescendant', active < 0 ? '' : `resource-${active}`);
  }

  function emptiness() {
    if (view.loading) return { message: 'Loading…' };
    return { message: view.rows.length > 0 ? 'Nothing matches the filter.' : 'There are no custom resources.' };
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    rows = view.rows.filter((row) => {
      const text = `${row.kind} ${path(row)} ${row.state ?? ''}`.toLowerCase();
      return words.every((word) => text.includes(word));
    });
    fill(byId('resource-count'), words.length > 0 && `${count(rows.length)} of `, count(view.rows.length));
    const stuck = view.rows.filter((row) => row.tone === 'bad').length;
    fill(byId('stuck'), `${count(stuck)} stuck`).hidden = stuck === 0;
    sync(byId('resource-notice'), [view.problem ?? (rows.length === 0 && emptiness())].filter(Boolean), notice);
    draw();
  }

  function moveTo(wanted) {
    const index = Math.max(0, Math.min(rows.length - 1, wanted));
    list.scrollTop = Math.min(index * rowHeight, Math.max(list.scrollTop, (index + 1) * rowHeight - list.clientHeight));
    // Stepping through the list is one step for Back.
    select(rows[index], { inPassing: selectedIndex() >= 0 });
  }

  list.addEventListener('keydown', (event) => {
    const at = selectedIndex();
    const page = Math.floor(list.clientHeight / rowHeight);
    const index = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + page, PageUp: at - page, Home: 0, End: Infinity }[event.key];
    if (index === undefined) return;
    event.preventDefault();
    moveTo(index);
  });
  search.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' && event.key !== 'ArrowDown') return;
    event.preventDefault();
    list.focus();
    moveTo(0);
  });
  search.addEventListener('input', filter);
  byId('stuck').addEventListener('click', () => {
    search.value = search.value === 'stuck' ? '' : 'stuck';
    filter();
  });
  list.addEventListener('scroll', draw);
  addEventListener('resize', draw);
  onRoute(draw);
  poll('resources', {
    costly: true,
    show(next) {
      view = next;
      filter();
    },
  });
}
