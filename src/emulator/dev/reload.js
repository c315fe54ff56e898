// Added to the site's pages by `corelift dev`: reloads the page when the frontend has been rebuilt,
// and keeps its calls to an agent on this machine.
{
  const { edition } = document.currentScript.dataset;
  /** @type {EventSource | undefined} */
  let editions;

  // A browser keeps only six connections to a host, so a hidden tab gives its own up.
  const listen = () => {
    editions?.close();
    if (document.hidden) return;
    editions = new EventSource("/_live/edition");
    editions.onmessage = ({ data }) => data === edition || location.reload();
  };

  document.addEventListener("visibilitychange", listen);
  listen();
}
{
  // A page such as FAST's has AWS's host for runtimes written into it.
  const RUNTIMES = /^https:\/\/bedrock-agentcore\.[\w-]+\.amazonaws\.com(?=\/runtimes\/)/;
  const send = fetch;
  globalThis.fetch = (target, options) => {
    const isUrl = !(target instanceof Request);
    return send(isUrl ? String(target).replace(RUNTIMES, location.origin) : target, options);
  };
}
