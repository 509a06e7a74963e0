// A Copy button after everything that is to be pasted.
"use strict";
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

for (const source of document.querySelectorAll("[data-copy]")) {
  const button = element("button", "copy", "Copy");
  button.ariaLabel = `Copy ${source.dataset.copy}`;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {  // a page that was served without TLS has no clipboard
      getSelection().selectAllChildren(source);
      button.textContent = "Selected";
    }
  });
  button.addEventListener("blur", () => { button.textContent = "Copy"; });
  source.after(button);
}
