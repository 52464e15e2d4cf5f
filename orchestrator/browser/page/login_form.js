// What this document shows of a sign-in. `login_form.py` describes the answer.
(tools, { origin, expectsCode }) => {
  if (self.origin !== origin) return null;

  const NAMES_A_USER = /user|e-?mail|login|account|identifier|benutzer|utilisateur|usuario|^u$/i;
  const PLAINLY_A_USER = /^(user ?(name|id)?|login|identifier)$/i;
  const NAMES_A_CODE = /\b(t?otp|2fa|mfa)|one.?time|two.?factor|(verification|authentica\w+|security|sign.?in).?code/i;
  const MAY_NAME_A_CODE = expectsCode ? /code|token/i : /^code$/i;
  const SUBMITS = /^(sign ?(in|on)|log ?(in|on)|next|continue|submit|verify|anmelden|weiter|connexion|entrar)$/i;
  const SIGNS_OUT = /^(sign ?(out|off)|log ?(out|off)|abmelden|(se )?déconne\w+|cerrar sesión|sair)\b/i;
  const REFUSES = new RegExp([
    String.raw`\b(invalid|incorrect|wrong|bad|unknown) (user|e-?mail|password|credential|login)`,
    String.raw`\b(password|credentials)( is| are| was| were)? (invalid|incorrect|wrong|not (valid|correct|recogni))`,
    String.raw`\b(log.?(in|on)|sign.?(in|on)|authentication) (has )?(failed|unsuccessful)|access denied|account (is|has been) (locked|disabled)`,
    "anmeldung fehlgeschlagen|falsches passwort|mot de passe incorrect|contraseña incorrecta",
  ].join("|"), "i");
  const HANDS_ON = "[name=SAMLResponse], [name=wresult], [name=id_token], input[type=hidden][name=code]";
  const TEXT_TYPES = ["text", "email", "tel", "number", "password"];

  const isUsable = (control) => tools.isShown(control) && !tools.isDisabled(control) && !control.readOnly;
  const wordsOf = (input) => [input.name, input.id, input.autocomplete, tools.nameOf(input)];
  const isCalled = (input, pattern) => wordsOf(input).some((words) => pattern.test(words.replaceAll("_", " ")));
  const inputs = [...tools.selectAll("input")].filter((input) => TEXT_TYPES.includes(input.type) && isUsable(input));
  const besides = (input) => inputs.filter((other) => other.form === input.form);
  const offersSignOut = [...tools.selectAll("a, button, input[type=submit], [role=menuitem]")].some((control) =>
    SIGNS_OUT.test((control.textContent || control.value || "").trim()),
  );

  const boxes = inputs.filter((input) => input.maxLength === 1);
  const mayBeCode = (input) => !offersSignOut && input.type !== "password" && isCalled(input, MAY_NAME_A_CODE);
  const isCode = (input) => besides(input).length === 1 && (isCalled(input, NAMES_A_CODE) || mayBeCode(input));
  const code = boxes.length >= 4 ? boxes : inputs.filter(isCode).slice(0, 1);

  // A form with two password fields sets a password, and so does one that says so.
  const isPassword = (input) => tools.isSecret(input) && !code.includes(input);
  const passwords = inputs.filter((input) => isPassword(input) && besides(input).filter(isPassword).length === 1);
  const password = passwords.find((input) => input.autocomplete !== "new-password") ?? (inputs.length <= 2 ? passwords[0] : undefined);

  const submitOf = (field) =>
    [...tools.selectAll("button, input[type=submit], input[type=button], [role=button]")].findLast(
      (button) => (!field.form || field.form.contains(button)) && tools.isShown(button) && SUBMITS.test(tools.nameOf(button).trim()),
    );
  const defaultButtonOf = (field) => [...(field.form?.querySelectorAll("button, input") ?? [])].find((button) => button.type === "submit" && tools.isShown(button));
  const isText = (input) => !tools.isSecret(input) && !code.includes(input);
  const namesUser = (input) => input.type === "email" || isCalled(input, NAMES_A_USER);
  // Alone, a field could be a search or a newsletter's, so it or its button must speak of signing in.
  const texts = password
    ? besides(password).slice(0, besides(password).indexOf(password)).filter(isText)
    : inputs.filter((input) => isText(input) && !besides(input).some(isPassword) && (isCalled(input, PLAINLY_A_USER) || submitOf(input)));
  const username = texts.findLast(namesUser) ?? (password || texts.length === 1 ? texts.at(-1) : undefined);

  const field = password ?? code[0] ?? username;
  const refOf = (control) => (control ? tools.ref(control) : null);
  const [arrival] = performance.getEntriesByType("navigation");
  return {
    url: location.href,
    status: arrival?.responseStatus ?? 0,
    was_redirected: arrival?.redirectCount > 0,
    offers_sign_out: offersSignOut,
    refuses: !offersSignOut && REFUSES.test(document.body?.innerText ?? ""),
    hands_on: Boolean(document.querySelector(HANDS_ON)),
    username: refOf(username),
    username_name: username?.name ?? "",
    password: refOf(password),
    password_name: password?.name ?? "",
    password_length: password?.maxLength > 7 ? password.maxLength : null,
    encoding: field?.form?.getAttribute("accept-charset")?.trim().split(/[\s,]/)[0] || document.characterSet,
    code: password ? [] : code.map(refOf),
    submit: refOf(field && (submitOf(field) ?? defaultButtonOf(field))),
  };
};
