import { useState } from "preact/hooks";
import { hasReason } from "../../../core/errors.js";
import { readSettings } from "./api.js";
import { Loaded } from "./components/loaded.js";
import { Notices } from "./components/notices.js";
import { Sidebar } from "./components/sidebar.js";
import { TopBar } from "./components/top-bar.js";
import { Paused, useLive } from "./live.js";
import { pageNamed } from "./pages/index.js";
import { SignIn } from "./pages/sign-in.js";
import { useRoute } from "./route.js";
import { CurrentSettings } from "./settings.js";
import { useShortcuts } from "./shortcuts.js";
import { Theme, useThemeChoice } from "./theme.js";

export function App() {
  const { page, params } = useRoute();
  const [theme, flipTheme] = useThemeChoice();
  const [paused, setPaused] = useState(false);
  // Read again now and then, to learn that the token was revoked.
  const settings = useLive(["settings"], readSettings, { everyMs: 10_000 });
  useShortcuts();
  if (hasReason(settings.error, "UNAUTHENTICATED", "PERMISSION_DENIED")) return <SignIn refusal={settings.error} />;
  if (!settings.data) return <Loaded live={settings}>{() => null}</Loaded>;

  const View = pageNamed(page);
  return (
    <CurrentSettings.Provider value={settings.data}>
      <Theme.Provider value={theme}>
        <Paused.Provider value={paused}>
          <div class="shell">
            <Sidebar current={page} />
            <TopBar paused={paused} onPause={setPaused} theme={theme} onFlipTheme={flipTheme} />
            <main key={`${page}/${params.id}`}>
              <View params={params} />
            </main>
            <Notices />
          </div>
        </Paused.Provider>
      </Theme.Provider>
    </CurrentSettings.Provider>
  );
}
