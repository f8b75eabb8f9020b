//! The top-level keys of a function's document.

macro_rules! keys {
    ($($variant:ident $name:literal $default:literal,)*) => {
        /// The top-level keys, in llc's order.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Debug)]
        pub(crate) enum Key { $($variant),* }

        impl Key {
            pub const ALL: &[Key] = &[$(Key::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Key::$variant => $name),* }
            }

            /// What follows the name where the key was absent; `-simplify-mir` leaves such a line out.
            pub fn default_value(self) -> &'static str {
                match self { $(Key::$variant => $default),* }
            }

            pub fn from_name(name: &str) -> Option<Key> {
                match name { $($name => Some(Key::$variant),)* _ => None }
            }
        }
    };
}

keys! {
    Name "name" "",
    Alignment "alignment" "",
    ExposesReturnsTwice "exposesReturnsTwice" ": false\n",
    Legalized "legalized" ":       false\n",
    RegBankSelected "regBankSelected" ": false\n",
    Selected "selected" ":        false\n",
    FailedIsel "failedISel" ":      false\n",
    TracksRegLiveness "tracksRegLiveness" ": false\n",
    HasWinCfi "hasWinCFI" ":       false\n",
    NoPhis "noPhis" "",
    IsSsa "isSSA" "",
    NoVregs "noVRegs" "",
    HasFakeUses "hasFakeUses" "",
    CallsEhReturn "callsEHReturn" ":   false\n",
    CallsUnwindInit "callsUnwindInit" ": false\n",
    HasEhContTarget "hasEHContTarget" ": false\n",
    HasEhScopes "hasEHScopes" ":     false\n",
    HasEhFunclets "hasEHFunclets" ":   false\n",
    IsOutlined "isOutlined" ":      false\n",
    DebugInstrRef "debugInstrRef" ":   false\n",
    FailsVerification "failsVerification" ": false\n",
    TracksDebugUserValues "tracksDebugUserValues" ": false\n",
    Registers "registers" ":       []\n",
    LiveIns "liveins" ":         []\n",
    CalleeSavedRegisters "calleeSavedRegisters" "",
    FrameInfo "frameInfo" "",
    FixedStack "fixedStack" ":      []\n",
    Stack "stack" ":           []\n",
    EntryValues "entry_values" ":    []\n",
    CallSites "callSites" ":       []\n",
    DebugValueSubstitutions "debugValueSubstitutions" ": []\n",
    Constants "constants" ":       []\n",
    MachineFunctionInfo "machineFunctionInfo" "",
    JumpTable "jumpTable" "",
    MachineMetadataNodes "machineMetadataNodes" "",
    CalledGlobals "calledGlobals" "",
    Body "body" "",
}

impl Key {
    pub fn is_flag(self) -> bool {
        self > Key::Alignment && self < Key::Registers
    }
}
