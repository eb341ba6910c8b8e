// xterm.js styles itself with <style> elements and style attributes, both of which the content security policy forbids.
// The policy does allow the same rules through the CSS object model, so these send them that way.

/** For `documentOverride`. Cells with 24-bit colour get it through `setAttribute`. */
export const strictDocument: Document = new Proxy(document, {
  get(_, name) {
    if (name === 'createElement') return createCell;
    const value: unknown = Reflect.get(document, name);
    return typeof value === 'function' ? value.bind(document) : value;
  },
});

function createCell(tag: string): HTMLElement {
  const element = document.createElement(tag);
  if (tag === 'span') element.setAttribute = setCellAttribute;
  return element;
}

function setCellAttribute(this: HTMLElement, name: string, value: string): void {
  if (name === 'style') this.style.cssText = value;
  else HTMLElement.prototype.setAttribute.call(this, name, value);
}

/**
 * Runs `open`, giving it a constructed sheet for each <style> that it creates. Version 6.0 makes one of those on the
 * real document whatever the override is. Returns a function that takes the sheets away.
 */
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
