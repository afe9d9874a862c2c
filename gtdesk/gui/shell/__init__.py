"""The workspace around the pages: sidebar, banners and menus."""
