import csv

from django.contrib import admin
from django.http import HttpResponse

from .models import Part, Supplier

COLUMNS = ("number", "name", "category", "supplier", "quantity", "price", "active", "restock_date")

admin.site.register(Supplier)


@admin.register(Part)
class PartAdmin(admin.ModelAdmin):
    list_display = COLUMNS
    list_filter = ("category", "active", "supplier")
    list_select_related = ("supplier",)
    search_fields = ("number", "name")
    ordering = ("number",)
    actions = ("export_csv",)

    @admin.action(description="Export selected parts as CSV")
    def export_csv(self, request, parts):
        response = HttpResponse(
            content_type="text/csv", headers={"Content-Disposition": 'attachment; filename="parts.csv"'}
        )
        rows = ([getattr(part, column) for column in COLUMNS] for part in parts)
        csv.writer(response).writerows([COLUMNS, *rows])
        return response
