"""How a step names an element."""

from dataclasses import dataclass

# The roles of WAI-ARIA 1.2 that an element can have, and `image`, the newer name of `img`.
ROLES = frozenset(
    """
    alert alertdialog application article banner blockquote button caption cell checkbox code columnheader
    combobox complementary contentinfo definition deletion dialog directory document emphasis feed figure
    form generic grid gridcell group heading image img insertion link list listbox listitem log main marquee
    math menu menubar menuitem menuitemcheckbox menuitemradio meter navigation note option paragraph
    progressbar radio radiogroup region row rowgroup rowheader scrollbar search searchbox separator slider
    spinbutton status strong subscript superscript switch tab table tablist tabpanel term textbox time timer
    toolbar tooltip tree treegrid treeitem
    """.split()  # noqa: SIM905
)
KINDS = ROLES | {"label", "text", "beside", "column", "iframe", "css"}


@dataclass(frozen=True)
class Target:
    kind: str
    value: str

    def __str__(self) -> str:
        return f"{{{self.kind}: {self.value}}}"
