; -*- coding: utf-8 -*-
; The Windows installer, for NSIS 3. After PyInstaller has built dist\gtdesk:
;   makensis -DVERSION=1.2.0 gtdesk.nsi

!ifndef VERSION
  !error "Name the version, as in -DVERSION=1.2.0"
!endif

!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include x64.nsh

!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\gtdesk"
!define SHORTCUT "$SMPROGRAMS\GT Desk.lnk"
!define OLDEST_BUILD 17763 ; Windows 10 version 1809, as for Qt 6

Unicode true
Name "GT Desk"
BrandingText "GT Desk ${VERSION}"
OutFile "dist\gtdesk-${VERSION}-windows-x86_64-setup.exe"
SetCompressor /SOLID lzma
ManifestDPIAware true
RequestExecutionLevel user
InstallDir "$LOCALAPPDATA\Programs\GT Desk"
InstallDirRegKey HKCU "${ENTRY}" InstallLocation

!define MUI_ICON "build\gtdesk\gtdesk.ico"
!define MUI_UNICON "${MUI_ICON}"
!define MUI_FINISHPAGE_RUN "$INSTDIR\gtdesk.exe"
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE German

LangString TooOld ${LANG_ENGLISH} "GT Desk needs 64-bit Windows 10 version 1809 or later."
LangString TooOld ${LANG_GERMAN} "GT Desk braucht Windows 10 Version 1809 oder neuer, mit 64 Bit."
LangString Running ${LANG_ENGLISH} "GT Desk is still running, perhaps in the tray. Quit it first."
LangString Running ${LANG_GERMAN} "GT Desk läuft noch, vielleicht im Infobereich. Beenden Sie es zuerst."

; The file of a running program cannot be opened for writing.
!macro AwaitQuit PROGRAM
  ${DoWhile} ${FileExists} "$INSTDIR\${PROGRAM}"
    ClearErrors
    FileOpen $0 "$INSTDIR\${PROGRAM}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION $(Running) /SD IDCANCEL IDCANCEL`
      Abort
    ${EndIf}
  ${Loop}
!macroend

; Only our own files, since a user may keep a store beside them.
!macro RemoveProgram
  ${If} ${FileExists} "$INSTDIR\gtdesk*.exe"
    !insertmacro AwaitQuit gtdesk.exe
    !insertmacro AwaitQuit gtdesk-cli.exe
    RMDir /r "$INSTDIR\_internal"
    Delete "$INSTDIR\gtdesk.exe"
    Delete "$INSTDIR\gtdesk-cli.exe"
    Delete "$INSTDIR\LICENSE"
    Delete "$INSTDIR\NOTICE.md"
  ${EndIf}
!macroend

Function .onInit
  ${If} ${IsNativeIA32}
  ${OrIfNot} ${AtLeastBuild} ${OLDEST_BUILD}
    MessageBox MB_ICONSTOP $(TooOld) /SD IDOK
    Abort
  ${EndIf}
FunctionEnd

Section
  !insertmacro RemoveProgram ; or a former version's libraries would be loaded beside the new ones
  SetOutPath $INSTDIR
  File /r "dist\gtdesk\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut /NoWorkingDir "${SHORTCUT}" "$INSTDIR\gtdesk.exe"
  WriteRegStr HKCU "${ENTRY}" DisplayName "GT Desk"
  WriteRegStr HKCU "${ENTRY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${ENTRY}" DisplayIcon "$INSTDIR\gtdesk.exe"
  WriteRegStr HKCU "${ENTRY}" Publisher "The GT Desk contributors"
  WriteRegStr HKCU "${ENTRY}" InstallLocation $INSTDIR
  WriteRegStr HKCU "${ENTRY}" UninstallString '"$INSTDIR\uninstall.exe"'
  WriteRegDWORD HKCU "${ENTRY}" NoModify 1
  WriteRegDWORD HKCU "${ENTRY}" NoRepair 1
SectionEnd

Section Uninstall
  !insertmacro RemoveProgram
  Delete "$INSTDIR\uninstall.exe"
  RMDir $INSTDIR
  Delete "${SHORTCUT}"
  DeleteRegKey HKCU "${ENTRY}"
  ; "Start at login" writes this value, which must not outlive the program.
  DeleteRegValue HKCU "Software\Microsoft\Windows\CurrentVersion\Run" "GT Desk"
SectionEnd
