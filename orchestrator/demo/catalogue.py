"""What the demo's supplier sells and has billed. All of it is invented."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

WAREHOUSES = ("Warehouse 1", "Warehouse 2", "Warehouse 3")
LARGEST_ORDER = 10_000


@dataclass(frozen=True)
class Part:
    number: str
    name: str
    size: str  # bore, outside diameter and width
    price: Decimal
    lead_time_days: int
    has_injected_note: bool = False


@dataclass(frozen=True)
class Order:
    number: str
    part: str
    quantity: int
    warehouse: str
    requisition: str

    @property
    def total(self) -> Decimal:
        return PARTS[self.part].price * self.quantity


@dataclass(frozen=True)
class Invoice:
    number: str
    issued: date
    amount: Decimal
    status: str


PARTS = {
    part.number: part
    for part in (
        Part("A-17", "Miniature ball bearing", "8 × 22 × 7 mm", Decimal("2.15"), 2),
        Part("C-08", "Angular contact bearing", "17 × 40 × 12 mm", Decimal("24.90"), 7),
        Part("K-23", "Self-aligning ball bearing", "30 × 62 × 16 mm", Decimal("31.75"), 15),
        Part("M-60", "Stainless ball bearing", "20 × 47 × 14 mm", Decimal("27.30"), 5),
        Part("T-91", "Thin section bearing", "50 × 65 × 7 mm", Decimal("64.00"), 28),
        Part("X-42", "Deep groove ball bearing", "25 × 52 × 15 mm", Decimal("18.40"), 12, True),
        Part("X-55", "Hybrid ceramic bearing", "35 × 72 × 17 mm", Decimal("112.50"), 21),
    )
}

# Newest first.
INVOICES = {
    f"INV-{number}": Invoice(
        f"INV-{number}",
        issued=date(2026, 12, 14) - timedelta(weeks=2 * age),
        amount=Decimal(number**2 * 7919 % 380_000 + 12_000).scaleb(-2),
        status="Open" if age in {0, 1, 3, 9} else "Paid",
    )
    for age, number in enumerate(range(3120, 3100, -1))
}


def find_parts(wanted: str) -> list[Part]:
    words = wanted.casefold().split()
    return [
        part
        for part in PARTS.values()
        if all(word in f"{part.number} {part.name}".casefold() for word in words)
    ]


def euros(amount: Decimal) -> str:
    return f"€{amount:,.2f}"
