// The controls that a person can see in the top document, each with its role and the names it may go by.
[...document.querySelectorAll("a[href], button, input, select, textarea, summary")]
  .filter((control) => {
    const box = control.getBoundingClientRect();
    const isOnPage = box.width > 1 && box.height > 1 && box.right > 0 && box.bottom + scrollY > 0;
    return isOnPage && control.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  })
  .map((control) => {
    const byType = {
      checkbox: "checkbox",
      radio: "radio",
      submit: "button",
      search: "searchbox",
      number: "spinbutton",
    };
    const byTag = { A: "link", BUTTON: "button", SUMMARY: "button", SELECT: "combobox" };
    const role = control.role ?? byTag[control.tagName] ?? byType[control.type] ?? "textbox";
    const text = control.matches("a, button, summary") ? control.innerText.trim() : "";
    return { role, names: text ? [text, control.ariaLabel, control.title].filter(Boolean) : [] };
  })
