import MarkdownIt, { type Token } from 'markdown-it';
import { createElement, Fragment, memo, type ReactNode } from 'react';

const MAX_NESTING = 24;

const parser = new MarkdownIt({ html: false, linkify: true, breaks: true, maxNesting: MAX_NESTING });
// Otherwise "main.py" and "setup.sh" would be links.
parser.linkify.set({ fuzzyLink: false });

const SAFE_ADDRESS = /^(https?:\/\/|mailto:)/i;

/**
 * An agent's Markdown, built from the parser's tokens straight into elements. No HTML string exists at any point, and
 * the only attributes are those set here. Images become links, since fetching one would tell its server what it asked.
 */
export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  const tokens = parser.parse(text, {});
  // The parser drops whatever lies deeper.
  if (tokens.some(({ level }) => level >= MAX_NESTING - 1)) return <div className="markdown verbatim">{text}</div>;
  return createElement('div', { className: 'markdown' }, ...toNodes(tokens));
});

function toNodes(tokens: Token[]): ReactNode[] {
  const root: ReactNode[] = [];
  const open: { token: Token; children: ReactNode[] }[] = [];
  for (const token of tokens) {
    if (token.hidden) continue;
    if (token.nesting === 1) {
      open.push({ token, children: [] });
    } else {
      const closed = token.nesting === -1 ? open.pop() : undefined;
      (open.at(-1)?.children ?? root).push(closed ? container(closed.token, closed.children) : leaf(token));
    }
  }
  return root;
}

function container(token: Token, children: ReactNode[]): ReactNode {
  if (token.tag === 'a') return link(String(token.attrGet('href')), children);
  // The page has its own headings, which an agent's must not outrank.
  if (/^h\d$/.test(token.tag)) return createElement('p', { className: 'heading' }, ...children);
  const start = token.attrGet('start');
  return createElement(token.tag, start === null ? null : { start }, ...children);
}

function leaf(token: Token): ReactNode {
  switch (token.type) {
    case 'inline':
      return createElement(Fragment, null, ...toNodes(token.children ?? []));
    case 'code_inline':
      return <code>{token.content}</code>;
    case 'fence':
    case 'code_block':
      return <pre>{token.content.replace(/\n$/, '')}</pre>;
    case 'softbreak':
    case 'hardbreak':
      return <br />;
    case 'hr':
      return <hr />;
    case 'image':
      return link(String(token.attrGet('src')), [`Image: ${token.content}`]);
    default:
      return token.content;
  }
}

function link(href: string, children: ReactNode[]): ReactNode {
  return SAFE_ADDRESS.test(href)
    ? createElement('a', { href, title: href, target: '_blank', rel: 'noreferrer' }, ...children)
    : createElement('span', { title: href }, ...children);
}
