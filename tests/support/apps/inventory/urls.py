from django.conf import settings
from django.contrib import admin
from django.urls import path
from django.views.generic import RedirectView
from django.views.static import serve

urlpatterns = [
    path("", RedirectView.as_view(url="/admin/")),
    path("admin/", admin.site.urls),
    path("media/<path:path>", admin.site.admin_view(serve), {"document_root": settings.MEDIA_ROOT}),
]
