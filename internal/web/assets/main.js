import { startCharts } from './charts.js';
import { startDetail } from './detail.js';
import { byId } from './dom.js';
import { startFeeds } from './feeds.js';
import { startResources } from './resources.js';
import { select } from './route.js';
import { startStatus } from './status.js';

function startTheme() {
  const root = document.documentElement;
  const system = matchMedia('(prefers-color-scheme: dark)');
  const isDark = () => (root.dataset.theme ? root.dataset.theme === 'dark' : system.matches);
  const label = () => (byId('theme').textContent = isDark() ? 'Light' : 'Dark');
  root.dataset.theme = localStorage.getItem('theme') ?? '';
  byId('theme').addEventListener('click', () => {
    root.dataset.theme = isDark() ? 'light' : 'dark';
    localStorage.setItem('theme', root.dataset.theme);
    label();
  });
  system.addEventListener('change', label);
  label();
}

function goToFeed(name) {
  byId(`${name}-tab`).click();
  byId(name).focus();
}

const shortcuts = new Map([
  ['r', () => byId('resources').focus()],
  ['f', () => byId('resource-search').focus()],
  ['t', () => goToFeed('timeline')],
  ['l', () => goToFeed('logs')],
  ['/', () => byId('search').focus()],
  ['p', () => byId('pause')?.click()],
  ['?', () => byId('help').click()],
  ['Escape', () => select(null)],
]);

function obeyKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || (key === 'Escape' && byId('keys').matches(':popover-open'))) return;
  if (target.matches('input, select')) {
    if (key === 'Escape' && !target.value) target.blur();
  } else if (shortcuts.has(key)) {
    event.preventDefault();
    shortcuts.get(key)();
  }
}

startTheme();
startResources();
startFeeds();
addEventListener('keydown', obeyKey);
const { saved } = await new Promise(startStatus);
if (saved) {
  byId('pause').remove();
  byId('detail').remove();
} else {
  startDetail();
  startCharts();
}
