export function showWarnings(list, warnings) {
  list.replaceChildren();
  for (const warning of warnings) {
    list.appendChild(document.createElement("li")).textContent = warning;
  }
}
