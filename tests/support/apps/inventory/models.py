from django.db import models

Category = models.TextChoices("Category", "BEARINGS FASTENERS SEALS VALVES")


class Supplier(models.Model):
    name = models.CharField(max_length=100)

    def __str__(self):
        return self.name


class Part(models.Model):
    number = models.CharField(max_length=20, unique=True)
    name = models.CharField(max_length=100)
    category = models.CharField(max_length=20, choices=Category)
    supplier = models.ForeignKey(Supplier, on_delete=models.PROTECT)
    quantity = models.PositiveIntegerField()
    price = models.DecimalField(max_digits=8, decimal_places=2)
    active = models.BooleanField(default=True)
    restock_date = models.DateField(null=True, blank=True)
    notes = models.TextField(blank=True)
    datasheet = models.FileField(upload_to="datasheets", blank=True)

    def __str__(self):
        return self.number
