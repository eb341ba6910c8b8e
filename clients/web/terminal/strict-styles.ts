// xterm.js styles itself with <style> elements and style attributes, both of which the content security policy forbids.
// The policy does allow the same rules through the CSS object model, so this sends them that way. Its
// `documentOverride` option would be tidier, but version 6.0 makes cells and one <style> on the real document regardless.

// Cells with 24-bit colour get it through `setAttribute`.
HTMLSpanElement.prototype.setAttribute = function (name: string, value: string): void {
  if (name === 'style') this.style.cssText = value;
  else HTMLElement.prototype.setAttribute.call(this, name, value);
};

/** Runs `open`, giving it a constructed sheet for each <style> that it creates. Returns a way to take them away. */
export function withConstructedSheets(open: () => void): () => void {
  const sheets: CSSStyleSheet[] = [];
  const create = (tag: string): HTMLElement => {
    const element = Document.prototype.createElement.call(document, tag === 'style' ? 'template' : tag);
    if (tag !== 'style') return element;
    const sheet = new CSSStyleSheet();
    sheets.push(sheet);
    return Object.defineProperty(element, 'textContent', { set: (rules: string) => sheet.replaceSync(rules) });
  };
  Object.defineProperty(document, 'createElement', { value: create, configurable: true });
  try {
    open();
  } finally {
    Reflect.deleteProperty(document, 'createElement');
  }
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, ...sheets];
  return () => {
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => !sheets.includes(sheet));
  };
}
