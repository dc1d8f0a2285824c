// Every node of the page is made here, and a string only ever becomes a text node.

export const byId = (id) => document.getElementById(id);

const isShown = (child) => child !== false && child !== null && child !== undefined && child !== '';

function assemble(element, classes, parts) {
  if (classes.length > 0) element.setAttribute('class', classes.join(' '));
  if (parts[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(parts.shift())) {
      if (typeof value === 'function') element.addEventListener(name, value);
      else if (value !== undefined) element.setAttribute(name, value);
    }
  }
  return fill(element, ...parts);
}

// h('p.note', {title: 'A hint', click: listener}, 'text', node) makes an element. The object may be left out.
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split('.');
  return assemble(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split('.');
  return assemble(document.createElementNS('http://www.w3.org/2000/svg', tag), classes, parts);
}

// fill replaces an element's children, leaving out the empty ones.
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
  return element;
}

const drawnFrom = new WeakMap();

// sync makes parent's children match items. It keeps the nodes of unchanged items, and so their focus and selection.
export function sync(parent, items, draw) {
  const unused = new Map([...parent.children].map((node) => [drawnFrom.get(node), node]));
  const nodes = items.map((item) => {
    const source = JSON.stringify(item);
    const node = unused.get(source) ?? draw(item);
    unused.delete(source);
    drawnFrom.set(node, source);
    return node;
  });
  const kept = new Set(nodes);
  for (const node of [...parent.children]) {
    if (!kept.has(node)) node.remove();
  }
  let next = parent.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = next.nextElementSibling;
    else parent.insertBefore(node, next);
  }
}

export const dot = (tone) => h('span.dot', { 'data-tone': tone, 'aria-hidden': 'true' });

// withCode sets what ctrldev has put between backticks as code.
export const withCode = (text) => text.split('`').map((part, i) => (i % 2 ? h('code', part) : part));

export const nextSteps = (problem) => problem.next && h('p.next', 'Next: ', withCode(problem.next.join('; ')));

export const notice = (problem) => h('div.notice', h('p', problem.message), nextSteps(problem));
