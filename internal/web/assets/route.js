// The selected object and the open feed are kept in the address, so that they survive a reload, and Back undoes a step.

const fields = ['group', 'kind', 'namespace', 'name'];
const listeners = [];
const read = () => new URLSearchParams(location.hash.slice(1));

function write(changes, { inPassing = false } = {}) {
  const route = read();
  for (const [name, value] of Object.entries(changes)) {
    if (value) route.set(name, value);
    else route.delete(name);
  }
  if (String(route) === String(read())) return;
  history[inPassing ? 'replaceState' : 'pushState'](null, '', `#${route}`);
  listeners.forEach((listener) => listener());
}

export function onRoute(listener) {
  listeners.push(listener);
  addEventListener('hashchange', listener);
}

export function selected() {
  const route = read();
  return route.get('name') ? Object.fromEntries(fields.map((field) => [field, route.get(field) ?? ''])) : null;
}

export const select = (object, how) => write(Object.fromEntries(fields.map((field) => [field, object?.[field]])), how);

export const sameObject = (a, b) => Boolean(a && b) && fields.every((field) => (a[field] ?? '') === (b[field] ?? ''));

export const feed = () => (read().get('feed') === 'logs' ? 'logs' : 'timeline');

export const openFeed = (name) => write({ feed: name === 'logs' && name });
