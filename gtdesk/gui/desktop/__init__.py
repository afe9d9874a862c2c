"""What GT Desk asks of the desktop: tray, notifications, autostart and a single instance."""
