; The Windows installer, for Inno Setup 6.3 or later. After PyInstaller has built dist\gtdesk:
;   iscc /DVersion=1.2.0 gtdesk.iss

#ifndef Version
  #error Name the version, as in /DVersion=1.2.0
#endif

[Setup]
; An installer with the same id replaces the installed version.
AppId=gtdesk
AppName=GT Desk
AppVersion={#Version}
AppPublisher=The GT Desk contributors
DefaultDirName={autopf}\GT Desk
DisableProgramGroupPage=yes
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
; Windows 10 version 1809, as for Qt 6.
MinVersion=10.0.17763
UninstallDisplayIcon={app}\gtdesk.exe
OutputDir=dist
OutputBaseFilename=gtdesk-{#Version}-windows-x86_64-setup
SolidCompression=yes
WizardStyle=modern

[Languages]
Name: "en"; MessagesFile: "compiler:Default.isl"
Name: "de"; MessagesFile: "compiler:Languages\German.isl"

[InstallDelete]
; Or a former version's libraries would be loaded beside the new ones.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "dist\gtdesk\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\GT Desk"; Filename: "{app}\gtdesk.exe"

[Registry]
; "Start at login" writes this value, which must not outlive the program.
Root: HKCU; Subkey: "Software\Microsoft\Windows\CurrentVersion\Run"; ValueType: none; ValueName: "GT Desk"; Flags: dontcreatekey uninsdeletevalue

[Run]
Filename: "{app}\gtdesk.exe"; Description: "{cm:LaunchProgram,GT Desk}"; Flags: nowait postinstall skipifsilent
