// The two pickers and the swap button. They only ever show a pair that the server translates.

const RIGHT_TO_LEFT_SCRIPTS = new Set(["Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"]);

export class LanguagePickers {
  #languages = new Map();

  constructor(sourcePicker, targetPicker, swapButton) {
    Object.assign(this, { sourcePicker, targetPicker, swapButton });
  }

  get pair() {
    return { source: this.sourcePicker.value, target: this.targetPicker.value };
  }

  nameOf(code) {
    return this.#languages.get(code)?.name ?? code;
  }

  // Takes the answer of /languages. Without a served pair to return to, the server's first is shown.
  offer(languages, pair) {
    this.#languages = new Map(languages.map(language => [language.code, language]));
    const sources = languages.filter(language => language.targets.length).map(language => language.code);
    this.#fill(this.sourcePicker, sources);
    this.choose(sources.includes(pair.source) ? pair.source : sources[0], pair.target);
  }

  // Keeps the target if the source can be translated into it.
  choose(source, target) {
    const { targets } = this.#languages.get(source);
    this.sourcePicker.value = source;
    this.#fill(this.targetPicker, targets);
    this.targetPicker.value = targets.includes(target) ? target : targets.find(code => code !== source) ?? source;
    const canSwap = this.#languages.get(this.targetPicker.value)?.targets.includes(source);
    this.swapButton.disabled = !canSwap;
    this.swapButton.title = canSwap ? "Swap the languages" : "No model translates the other way";
  }

  #fill(picker, codes) {
    const options = codes.map(code => new Option(this.nameOf(code), code));
    picker.replaceChildren(...options.sort((a, b) => a.text.localeCompare(b.text)));
  }
}

// The language decides the direction, because a text may start with a tag or a Latin name.
export function markLanguage(element, code) {
  element.lang = code.replaceAll("_", "-");
  const script = usualScript(element.lang);
  if (script) element.dir = RIGHT_TO_LEFT_SCRIPTS.has(script) ? "rtl" : "ltr";
  else element.dir = "auto";
}

function usualScript(tag) {
  try {
    return new Intl.Locale(tag).maximize().script;
  } catch {
    return undefined; // A model's languages can have any names.
  }
}
