// Four small charts of the manager's metrics.

import { byId, fill, h, svg, sync, withCode } from './dom.js';
import { amount, clock, count, duration } from './format.js';
import { poll } from './poll.js';

const width = 1000;
const height = 100;
const shortestSpan = 30_000;
const rate = (value) => `${amount(value)}/s`;

const definitions = [
  {
    id: 'rate', title: 'Reconciles', format: rate, least: 1,
    value: (interval) => interval.reconciles,
    total: (totals) => `${count(totals.reconciles)} since the start`,
  },
  {
    id: 'errors', title: 'Errors', format: rate, least: 1,
    value: (interval) => interval.errors,
    total: (totals) => `${count(totals.errors)} since the start`,
  },
  {
    id: 'latency', title: 'Latency', format: duration, least: 0.001, sparse: true,
    value: (interval) => interval.latency?.mean,
    aside: (interval) => interval.latency && `p95 ${duration(interval.latency.p95)}`,
    headline: ({ latency }) => latency?.mean,
    total: ({ latency }) => latency && `mean since the start; p95 ${duration(latency.p95)}`,
  },
  {
    id: 'depth', title: 'Queue depth', format: amount, least: 2,
    value: (interval) => interval.depth,
    total: () => 'waiting now',
  },
];

// ceiling rounds up to 1, 2 or 5 times a power of ten.
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 5].find((step) => step * unit >= value) ?? 10);
}

function chart(definition) {
  const value = h('strong.value');
  const note = h('span.muted');
  const top = h('span.axis.top');
  const span = h('span.axis.span');
  const plot = svg('svg', { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: 'none', 'aria-hidden': 'true' });
  const node = h('figure.panel.chart', { id: `chart-${definition.id}`, tabindex: 0 },
    h('figcaption', h('h2', definition.title), value, note), h('div.plot', plot, top, span));
  let view = { intervals: [] };
  let points = [];
  // cursor is the time of the interval that is being read, if one is.
  let cursor;

  function draw() {
    const { intervals, totals } = view;
    const times = intervals.map((interval) => Date.parse(interval.end));
    const shown = Math.max(shortestSpan, times.at(-1) - times[0] || 0);
    const most = ceiling(Math.max(definition.least, ...intervals.map((interval) => definition.value(interval) ?? 0)));
    points = intervals.map((interval, i) => ({
      interval, value: definition.value(interval),
      x: width * (1 - (times.at(-1) - times[i]) / shown), y: height * (1 - definition.value(interval) / most),
    }));
    const known = points.filter((point) => point.value !== undefined);
    const line = known.map(({ x, y }) => `${x},${y}`).join(' ');
    const read = points.find((point) => point.interval.end === cursor);
    const upright = (selector, { x }) => svg(selector, { x1: x, x2: x, y1: 0, y2: height });
    fill(plot,
      svg('path.grid', { d: `M0,0H${width}M0,${height / 2}H${width}M0,${height}H${width}` }),
      points.filter((point) => point.interval.restarted).map((point) => upright('line.restart', point)),
      known.length > 0 && svg('polygon.area', { points: `${known[0].x},${height} ${line} ${known.at(-1).x},${height}` }),
      svg('polyline.line', { points: line }),
      svg('path.dots', { d: (definition.sparse ? known : known.slice(-1)).map(({ x, y }) => `M${x},${y}h0`).join('') }),
      read && upright('line.cursor', read));
    fill(top, definition.format(most));
    fill(span, `last ${duration(Math.round(shown / 1000))}`);

    const headline = definition.headline ? totals && definition.headline(totals) : known.at(-1)?.value;
    const current = read ? read.value : headline;
    fill(value, current === undefined ? '–' : definition.format(current));
    if (read) fill(note, [clock(cursor), definition.aside?.(read.interval), read.interval.restarted && 'restarted'].filter(Boolean).join(' · '));
    else fill(note, totals && definition.total(totals));
  }

  function readAt(point) {
    cursor = point?.interval.end;
    draw();
  }

  plot.addEventListener('pointermove', (event) => {
    const box = plot.getBoundingClientRect();
    const x = (width * (event.clientX - box.left)) / box.width;
    readAt(points.toSorted((a, b) => Math.abs(a.x - x) - Math.abs(b.x - x))[0]);
  });
  plot.addEventListener('pointerleave', () => readAt());
  node.addEventListener('blur', () => readAt());
  node.addEventListener('keydown', ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const at = points.findIndex((point) => point.interval.end === cursor);
    if (step) readAt(at < 0 ? points.at(-1) : points[Math.max(0, at + step)]);
  });

  draw();
  return {
    node,
    show(next) {
      view = next;
      draw();
    },
  };
}

export function startCharts() {
  const charts = definitions.map(chart);
  const why = h('p.muted.why');
  const controller = byId('controller');
  fill(byId('charts'), charts.map(({ node }) => node), why).hidden = false;
  controller.addEventListener('change', poll('charts', {
    query: () => ({ controller: controller.value }),
    show(view) {
      charts.forEach(({ show }) => show(view));
      controller.hidden = view.controllers.length < 2 && !controller.value;
      sync(controller, ['', ...view.controllers], (name) => h('option', { value: name }, name || 'All controllers'));
      // Each restart is a moment without metrics, which must not move the page about.
      const problem = view.problem ? [view.problem.message, ...(view.problem.next ?? [])].join('; ') : '';
      fill(why, !view.totals && problem && ['No metrics: ', withCode(problem)]);
      Object.assign(byId('charts'), { title: problem, className: problem ? 'stale' : '' });
    },
  }));
}
