// The sign-in form of this document, if it has one. `login_form.py` describes the answer.
(tools, { origin, expectsCode }) => {
  if (self.origin !== origin) return null;

  const NAMES_A_USER = /user|e-?mail|login|account|identifier|benutzer|utilisateur|usuario|^u$/i;
  const NAMES_A_CODE = /\b(t?otp|2fa|mfa)|one.?time|two.?factor|(verification|authentica\w+|security|sign.?in).?code/i;
  const MAY_NAME_A_CODE = /code|token/i;
  const SUBMITS = /^(sign ?(in|on)|log ?(in|on)|next|continue|submit|verify|anmelden|weiter|connexion|entrar)$/i;
  const TEXT_TYPES = ["text", "email", "tel", "number", "password"];

  const isUsable = (control) => tools.isShown(control) && !tools.isDisabled(control) && !control.readOnly;
  const wordsOf = (input) => [input.name, input.id, input.autocomplete, tools.nameOf(input)];
  const isCalled = (input, pattern) => wordsOf(input).some((words) => pattern.test(words.replaceAll("_", " ")));
  const inputs = [...tools.selectAll("input")].filter((input) => TEXT_TYPES.includes(input.type) && isUsable(input));
  const besides = (input) => inputs.filter((other) => other.form === input.form);

  const boxes = inputs.filter((input) => input.maxLength === 1);
  const isCode = (input) =>
    besides(input).length === 1 && (isCalled(input, NAMES_A_CODE) || (expectsCode && isCalled(input, MAY_NAME_A_CODE) && !tools.isSecret(input)));
  const code = boxes.length >= 4 ? boxes : inputs.filter(isCode).slice(0, 1);

  // A form with two password fields sets a password, and so does one that says so.
  const isPassword = (input) => tools.isSecret(input) && !code.includes(input);
  const passwords = inputs.filter((input) => isPassword(input) && besides(input).filter(isPassword).length === 1);
  const password = passwords.find((input) => input.autocomplete !== "new-password") ?? (inputs.length <= 2 ? passwords[0] : undefined);

  const texts = (password ? besides(password).slice(0, besides(password).indexOf(password)) : inputs).filter(
    (input) => !tools.isSecret(input) && !code.includes(input),
  );
  const named = texts.findLast((input) => input.type === "email" || isCalled(input, NAMES_A_USER));
  const username = named ?? (password || texts.length === 1 ? texts.at(-1) : undefined);

  const field = password ?? code[0] ?? username;
  if (!field) return null;
  const buttons = [...tools.selectAll("button, input[type=submit], input[type=button], [role=button]")].filter(
    (button) => tools.isShown(button) && (!field.form || field.form.contains(button)) && SUBMITS.test(tools.nameOf(button).trim()),
  );
  const refOf = (control) => (control ? tools.ref(control) : null);
  return {
    path: location.pathname,
    username: refOf(username),
    password: refOf(password),
    password_name: password?.name ?? "",
    password_length: password?.maxLength > 7 ? password.maxLength : null,
    code: password ? [] : code.map(refOf),
    submit: refOf(buttons.at(-1)),
  };
};
