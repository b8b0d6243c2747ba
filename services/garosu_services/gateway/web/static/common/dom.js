// Every page builds its content with these, so that users' text is only ever text.

export const byId = (id) => document.getElementById(id);

/** `tag` may carry classes, as in "p.faint". Children that are null or false are left out. */
export function element(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = Object.assign(document.createElement(name), properties);
  made.classList.add(...classes);
  fill(made, ...children);
  return made;
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

export const text = (tag, ...children) => element(tag, {}, ...children);

/** From [name, value] pairs, without those that have no value. */
export function definitions(pairs) {
  const given = pairs.filter(([, value]) => value || value === 0);
  return text(
    "dl",
    given.map(([name, value]) => [text("dt", name), text("dd", value)]),
  );
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
