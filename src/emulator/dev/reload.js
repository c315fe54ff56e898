// Added to the site's pages by `corelift dev`: reloads the page when the frontend has been rebuilt.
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
