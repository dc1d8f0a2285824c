// An answer that is still loading is asked for again after so many milliseconds.
const whileLoading = 100;

// poll keeps asking for api/NAME, and calls show with each answer that differs from the last.
// query returns the parameters, or null while no answer is wanted. The result asks again at once.
// An answer that is costly, as that of thousands of resources is, is asked for less often the longer it takes.
export function poll(name, { every = 1000, costly = false, query = () => ({}), inBackground = false, show, failed = () => {} }) {
  let timer, pending, shown, loading;

  async function ask() {
    clearTimeout(timer);
    pending?.abort();
    const request = (pending = new AbortController());
    const parameters = document.hidden && !inBackground ? null : query();
    const began = performance.now();
    let text = shown;
    if (parameters) {
      try {
        const response = await fetch(`api/${name}?${new URLSearchParams(parameters)}`, { signal: request.signal });
        if (!response.ok) throw new Error(response.statusText);
        text = await response.text();
      } catch {
        if (request.signal.aborted) return;
        text = shown = undefined;
        failed();
      }
    }
    if (request.signal.aborted) return;
    const view = text !== shown && JSON.parse((shown = text));
    if (view || !text) loading = view.loading && !view.problem;
    const rest = costly ? Math.min(5000, 10 * (performance.now() - began)) : 0;
    timer = setTimeout(ask, Math.max(rest, document.hidden ? 3000 : loading && parameters ? whileLoading : every));
    if (view) show(view);
  }

  document.addEventListener('visibilitychange', ask);
  timer = setTimeout(ask);
  return () => {
    shown = undefined;
    ask();
  };
}
