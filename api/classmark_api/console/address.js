// The console's addresses: `#/page` for the service, `#/projects/NAME/page?query` for a project.

export function queryString(query = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((one) => [name, one]));
  const given = pairs.filter(([, value]) => value !== undefined && value !== null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const projectAddress = (name, page = "", query = {}) =>
  `#/projects/${name}/${page}${queryString(query)}`;

/** Parse the browser's address into the project, page and query that it names. */
export function currentAddress() {
  const [, name, page, query] = /^#?\/?(?:projects\/([\w-]+)\/?)?([^?]*)(.*)$/.exec(location.hash);
  return { name, page, query: Object.fromEntries(new URLSearchParams(query)) };
}

export const go = (address) => location.assign(address);

/** Return the ticket of a sign-in link, and remove it from the address bar. */
export function takeTicket() {
  const ticket = /^#ticket=(\w+)/.exec(location.hash)?.[1];
  if (ticket) history.replaceState(null, "", "#/");
  return ticket;
}
