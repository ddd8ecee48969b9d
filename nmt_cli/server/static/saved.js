// What survives Back and a reload. The text and the key stay in this tab, and go when it is closed.
// Only the languages are kept for new tabs.

const NAME = "nmt";

export function loadFields() {
  try {
    return JSON.parse(sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME)) ?? {};
  } catch {
    return {}; // The browser forbids storage.
  }
}

export function saveFields({ source, target, text, key }) {
  try {
    localStorage.setItem(NAME, JSON.stringify({ source, target }));
    sessionStorage.removeItem(NAME); // If the new text does not fit, an older one must not return.
    sessionStorage.setItem(NAME, JSON.stringify({ source, target, text, key }));
  } catch {
    // Storage is forbidden or full, and the page works without it.
  }
}
