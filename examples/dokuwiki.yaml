# Looks up the lead time of a city's supplier in DokuWiki, and replaces the text of one page.
#   cordon vault set wiki --url 'https://wiki.example.com/doku.php?do=login' --username bea --password-stdin
#   cordon run dokuwiki.yaml --input city=Kassel
name: post-notice
inputs: {city: {type: string}, page: notice, text: Goods-in is closed on Friday.}
credentials: [wiki]
start: https://wiki.example.com/doku.php

sites:
  https://wiki.example.com:
    access: write
    confirm: [GET /doku.php?do=revert]   # the restore link overwrites a page, though it is a GET
    reads:                               # one path serves reads and writes, so the field decides
      - {request: POST /lib/exe/ajax.php, fields: {call: qsearch}, ignore: [q]}
    allow:
      - request: POST /doku.php
        fields: {id: "{{ page }}", do: edit, "do[save]": "1", wikitext: "{{ text }}", prefix: ".", suffix: ""}
        ignore: [sectok, changecheck, date, rev, target, summary]

steps:
  - sign_in: wiki
  - fill: {textbox: Search}
    with: "{{ city }}"
  - press: Enter
  - click: {link: suppliers}
  - read: {css: table.inline}
    as: lead_time_days
    match: '{{ city }}\W+(\d+) days'
  - goto: /doku.php?id={{ page }}&do=edit
  - fill: {css: "#wiki__text"}
    with: "{{ text }}"
  - click: {button: Save}
    sends: POST /doku.php?do=edit&do[save]=*

result: {lead_time_days: integer}
verify: [{text: "{{ text }}"}, {sent: POST /doku.php}]
