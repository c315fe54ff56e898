import Renderer from "markdown-to-jsx/react";
import type { ReactNode } from "react";

interface Parent {
  children?: ReactNode;
}

function Link({ href, children }: Parent & { href?: string }): ReactNode {
  if (!href || !/^(https?|mailto):/i.test(href)) return children;
  return (
    <a href={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const options = {
  breaks: true,
  disableParsingRawHTML: true,
  disableFrontmatter: true,
  forceBlock: true,
  forceWrapper: true,
  overrides: {
    a: Link,
    // Loading an image would send its address, and whatever the model put in it, to a stranger.
    img: ({ src, alt }: { src?: string; alt?: string }) => <Link href={src}>{alt || src}</Link>,
    // A code fence can carry attributes, and its `style` could cover the page.
    code: ({ children }: Parent) => <code>{children}</code>,
    // In an answer, `==` is a comparison and not a highlight.
    mark: ({ children }: Parent) => <>=={children}==</>,
    input: ({ checked }: { checked?: boolean }) => (
      <input type="checkbox" aria-label="Done" checked={checked} disabled />
    ),
    // A wide table scrolls, also by keyboard.
    table: ({ children }: Parent) => <table tabIndex={0}>{children}</table>,
  },
};

/** A model's text. Nothing in it can load, run or restyle anything. */
export function Markdown({ text }: { text: string }): ReactNode {
  return <Renderer options={options}>{text}</Renderer>;
}
