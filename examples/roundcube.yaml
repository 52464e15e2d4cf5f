# Leaves a draft in Roundcube for a person to send.
#   cordon vault set mail --url 'https://mail.example.com/?_task=login' --username bea --password-stdin
#   cordon run roundcube.yaml --input to=billing@example.net --input subject=INV-1015
name: draft-reminder
inputs: {to: {type: string}, subject: {type: string}, text: Please send us a copy of this invoice.}
credentials: [mail]
start: https://mail.example.com/

sites:
  https://mail.example.com:
    access: write
    block:                               # sending differs from saving a draft by this one field
      - {request: POST /, fields: {_action: send, _draft: ""}}
    reads:
      - {request: POST /, fields: {_action: autocomplete}, ignore: ["*"]}
    allow:
      - request: POST /
        fields:
          _task: mail
          _action: send
          _draft: "1"
          _to: "{{ to }},"               # as the page writes it
          _cc: ""
          _bcc: ""
          _subject: "{{ subject }}"
          _message: "{{ text }}"
        ignore: [_token, _id, _unlock, _framed, _lang, _from, _replyto, _followupto, _attachments,
                 _draft_saveid, _is_html, _priority, _store_target, editorSelector, _mdn, _dsn, _keepformatting]

steps:
  - sign_in: mail
  - goto: /?_task=mail&_action=compose
  - fill: {css: "#compose_to input"}
    with: "{{ to }}"
  - fill: {textbox: Subject}
    with: "{{ subject }}"
  - fill: {css: "#composebody"}
    with: "{{ text }}"
  - click: {button: Save}

verify: [{sent: 1}]
